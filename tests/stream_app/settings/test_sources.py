import pytest

from stream_app.settings import SettingsError, load_settings


def test_the_environment_beats_the_file_and_the_command_line_beats_both(tmp_path):
    config = tmp_path / "settings.toml"
    config.write_text('[fusion]\nwindow = "1h"\nlateness = "2h"\nmax_messages = 3\n')
    environment = {"BELIEFSTREAM_FUSION_MAX_MESSAGES": "4", "BELIEFSTREAM_FUSION__LATENESS": "5m"}
    fusion = load_settings(config, ["fusion.lateness=6s"], environment).fusion
    assert (fusion.window, fusion.max_messages, fusion.lateness) == (3600, 4, 6)


def test_lists_and_tables_can_be_set_without_a_file():
    assignments = ["belief.frames.nodes=human, bot", 'belief.frames.links=["x"]']
    belief = load_settings(None, [*assignments, "belief.gamma.x.bot=IC"], {}).belief
    assert (belief.frames.nodes, belief.frames.links) == (("human", "bot"), ("x",))
    assert belief.gamma == {"x": {"bot": "IC"}}
    assert load_settings(None, [*assignments, "belief.gamma={}"], {}).belief.gamma == {}


@pytest.mark.parametrize(
    ("assignment", "named"),
    [
        ("fusion.windw=1h", r"fusion.windw: no such setting \(did you mean fusion.window\?\)"),
        ("fusoin.window=1h", r"fusoin.window: no such setting \(did you mean fusion.window\?\)"),
        ("fusion.window=soon", "fusion.window: 'soon' is not a duration"),
        ("fusion.window=1M", "fusion.window: .1M. is not a duration"),
        ("fusion.window", "write it as key=value"),
        ("belief.mapping=wide", "belief.mapping: .*'narrow'"),
        ("belief.margin=nan", "belief.margin"),
        ("belief.frames.messages=a,b,c,d,e,f,g,h,i", "belief.frames.messages: .*at most 8"),
        ("belief.frames.messages=spam,ham", "set belief.gamma"),
        ("belief.gamma.Friendly.Robot=PC", "belief.gamma.*'Robot' is not one of Person"),
        ("belief.score.positive=spam", "belief.score, 'spam' is not one of"),
        ("fields.messages.sender=id.of.author", "fields.messages: sender .* lies inside id"),
    ],
)
def test_a_wrong_setting_is_named(assignment, named):
    with pytest.raises(SettingsError, match=named):
        load_settings(None, [assignment], {})


def test_an_unknown_variable_is_named():
    with pytest.raises(SettingsError, match="BELIEFSTREAM_FUSION_WINDO: no such setting"):
        load_settings(None, [], {"BELIEFSTREAM_FUSION_WINDO": "1h"})
