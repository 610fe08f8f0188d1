import json


def test_the_commands_of_the_readme_give_the_figures_of_the_paper(manual, kafka, prefix):
    manual.environment["BELIEFSTREAM_TOPICS_PREFIX"] = prefix
    installed = {"make install && . .venv/bin/activate\n": "", "localhost:9092": kafka.address}
    _, on_files, on_kafka = manual.blocks("README.md", installed)
    for block in on_files, on_kafka:
        lines = manual.run(block).splitlines()
        *_, last = (json.loads(line) for line in lines if line.startswith('{"id"'))
        assert last["fused"]["betp"]["PNC"] == 0.84548
