"""Tables as people save them."""

import bz2
import gzip
import lzma
from datetime import UTC, datetime

import duckdb
import pytest

from stream_app.errors import ServiceError, UsageError
from stream_app.events.records import Kind
from stream_app.files import sources
from stream_app.files.formats import delimited
from stream_app.files.options import FileOptions
from stream_app.files.sources import opened, zstd
from stream_app.files.tables import read_columns, read_rows

CLEAN = "sender,receiver,score\n007,José,0.25\nbo,007,0.5\n"
EVENTS = [
    {"sender": "007", "receiver": "José", "score": 0.25},
    {"sender": "bo", "receiver": "007", "score": 0.5},
]


def microseconds(*parts):
    return round(datetime(*parts, tzinfo=UTC).timestamp() * 1e6)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        *(packer.compress(CLEAN.encode()) for packer in (gzip, bz2, lzma)),
        zstd.compress(CLEAN[:30].encode()) + zstd.compress(CLEAN[30:].encode()),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Messages from Ann to Bo\nExported 2024-01-15, by the gateway\n\n" + CLEAN,
        "# a comment\n# " + CLEAN.replace("bo,", "# another\nbo,"),
        CLEAN.replace("sender,receiver,score", "FROM, To ,Score"),
        CLEAN.replace("bo,", "sender,receiver,score\nbo,"),
        '"sender","recipient","score"\n"007","José","25%"\n"bo","007","0,5"',
    ],
    ids=lambda saved: repr(saved)[:15],
)
def test_any_way_of_saving_a_table_gives_the_clean_result(read, saved, content):
    found = read(saved("messages", content))
    assert (found.events, found.dead) == (EVENTS, [])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_when_it_is_named(read, saved, encoding):
    assert read(saved("m.csv", CLEAN.encode(encoding)), encoding=encoding).events == EVENTS


def test_bytes_that_are_not_text_cost_only_their_row(read, saved):
    found = read(saved("m.csv", CLEAN.encode("cp1252")))
    assert found.events == EVENTS[1:]
    [letter] = found.dead
    assert (letter.origin["line"], letter.original) == (2, b"007,Jos\xe9,0.25")
    assert "--encoding" in letter.reason
    assert len(read(saved("m.csv", b"from,to,time\na,b,1 f\xe9v 2024\n")).dead) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
        (b"PK\x03\x04\x14\x00\x06\x00", "no workbook"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cannot be unpacked"),
        (zstd.compress(CLEAN.encode())[:-3], "cannot be unpacked"),
        ("from,to\n1.29403E+18,b\n", r"rounded the sender 1.29403E\+18"),
        (b"PAR1 and no more", "cannot be read as Parquet"),
        ("author,reader,sent\nann,bo,1\n", "has the columns author, reader, sent.*--map"),
        ("author,reader\nann,bo\nbo,cy\n", "author, reader.*--map.*--columns"),
        ("1 2 0.5\n2 3 1.5\n", "no known header.*--columns source,target,weight"),
        ("sender,receiver,sender\na,b,c\n", "two columns named sender"),
        ("from,to,mass,mass.PC\na,b,,1\n", "mass both in one column and in several"),
        ("from,to,time\na,b,01/02/2024\n", "01/02/2024 on line 2.*--dates dmy"),
        ("from,to,time\na,b,13/02/2024\na,b,02/13/2024\n", "line 2 has the day.*line 3 the month"),
        ("from,to,time\na,b,45306.5\n", "45306.5 on line 2.*--dates serial"),
        ("from,to,time\na,b,0\na,b,45306\na,b,45307\n", "45306 on line 3.*--dates serial"),
        ("from,to,time\na,b,15/01/2024\na,b,45306\n", "45306 on line 3.*--dates serial"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_a_file_that_cannot_be_read_names_itself_and_the_cause(read, saved, content, cause):
    with pytest.raises(ServiceError, match=f"m.csv: .*{cause}"):
        read(saved("m.csv", content))


@pytest.mark.parametrize("block", [40, 1 << 20])
def test_bad_rows_have_their_true_lines_and_cost_no_other_row(read, saved, monkeypatch, block):
    path = saved(
        "m.csv",
        "sender,receiver,subject\n"
        'a,b,"two\nlines, and a comma"\n'
        "\n"
        "a,b,one,cell too many\n"
        'a,b,"never closed\n'
        "a,c,after the quote\n"
        "short\n"
        'a,d,"the last"\n',
    )
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    found = read(path)
    assert [event["subject"] for event in found.events] == [
        "two\nlines, and a comma",
        "after the quote",
        "the last",
    ]
    assert found.lines == [2, 7, 9]
    assert [(letter.origin["line"], letter.original) for letter in found.dead] == [
        (5, b"a,b,one,cell too many"),
        (6, b'a,b,"never closed'),
        (8, b"short"),
    ]


@pytest.mark.parametrize(
    ("spelled", "moment"),
    [
        ("20240115", (2024, 1, 15)),
        ("20240115143000", (2024, 1, 15, 14, 30)),
        ("2024-01-15", (2024, 1, 15)),
        ("2024/1/15 14:30", (2024, 1, 15, 14, 30)),
        ("2024-01-15T15:30:00+01:00", (2024, 1, 15, 14, 30)),
        ("2024-01-15 14:30:00 UTC", (2024, 1, 15, 14, 30)),
        ("15/01/2024 14:30", (2024, 1, 15, 14, 30)),
        ("1/15/24 2:30 PM", (2024, 1, 15, 14, 30)),
        ("1/15/2024 12:05:07 AM", (2024, 1, 15, 0, 5, 7)),
        ("02.01.2024", (2024, 1, 2)),
        ("15-Jan-24", (2024, 1, 15)),
        ("January 15, 2024", (2024, 1, 15)),
        ("Mon, 15 Jan 2024 06:30:00 -0800 (PST)", (2024, 1, 15, 14, 30)),
        ("Mon, 15 Jan 2024 09:30:00 EST", (2024, 1, 15, 14, 30)),
        ("Mon Jan 15 15:30:00 +0100 2024", (2024, 1, 15, 14, 30)),
        ("Fri Jan  5 14:30:00 2024", (2024, 1, 5, 14, 30)),
        ("2024-01-15 09:30:00 EST", (2024, 1, 15, 14, 30)),
        ("Mon Jan 15 2024 15:30:00 GMT+0100 (Central European Time)", (2024, 1, 15, 14, 30)),
        ("Jan 15, 2024 at 12:30 pm", (2024, 1, 15, 12, 30)),
        ("05-Jan-24 2:30:01.5 AM", (2024, 1, 5, 2, 30, 1, 500_000)),
        ("1705329000", (2024, 1, 15, 14, 30)),
        ("1705329000000", (2024, 1, 15, 14, 30)),
        ("1705329000,5", (2024, 1, 15, 14, 30, 0, 500_000)),
    ],
)
def test_times_are_read_in_their_usual_spellings(read, saved, spelled, moment):
    path = saved("m.csv", f"from;to;timestamp\na;b;{spelled}\n")
    assert read(path).times == [microseconds(*moment)]


def test_an_unknown_zone_does_not_pass_for_utc(replay, saved):
    results = replay(saved("m.csv", "from,to,time\na,b,Mon Jan 15 15:30:00 CET 2024\na,b,5\n"))
    assert [letter["origin"]["line"] for letter in results.dead_letters] == [2]


def test_a_spreadsheets_days_may_stand_among_dates_that_it_left_as_text(read, saved):
    found = read(saved("m.csv", "from,to,time\na,b,45306\na,b,16/01/2024\n"), dates="serial")
    assert found.times == [microseconds(2024, 1, 15), microseconds(2024, 1, 16)]
    assert "times: 2024-01-15 00:00:00 to 2024-01-16 00:00:00 UTC" in found.account


def test_seconds_from_zero_stay_seconds_where_they_look_like_a_date(read, saved):
    path = saved("m.txt", "a b 0\nb a 86400\na b 20240115\n")
    assert read(path, columns=("sender", "receiver", "time")).times == [0, 86400e6, 20240115e6]


def test_one_date_far_down_the_file_settles_day_and_month(read, saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100)
    path = saved("m.csv", "from,to,time\n" + "a,b,01/02/2024\n" * 50 + "a,b,01/13/2024\n")
    found = read(path)
    assert found.times[0] == microseconds(2024, 1, 2)
    assert "dates read as month first" in found.account


@pytest.mark.parametrize(
    ("cell", "dates", "moment"),
    [
        ("01/02/2024", "dmy", (2024, 2, 1)),
        ("01/02/2024", "mdy", (2024, 1, 2)),
        ("45306.5", "serial", (2024, 1, 15, 12)),
        ("45306", "seconds", (1970, 1, 1, 12, 35, 6)),
    ],
)
def test_an_option_settles_ambiguous_times(read, saved, cell, dates, moment):
    path = saved("m.csv", f"from,to,time\na,b,{cell}\n")
    assert read(path, dates=dates).times == [microseconds(*moment)]


def test_a_date_and_a_time_of_day_in_two_columns_are_one_time(read, saved):
    path = saved("m.csv", "Date,Time,From,To\n15.01.2024,14:30,a,b\n")
    log = saved("m.txt", "a b 2024-01-15 14:30:00\n")
    assert read(path).times == [microseconds(2024, 1, 15, 14, 30)]
    assert read(log, columns=("sender", "receiver", "time")).times == read(path).times


def test_masses_come_from_a_json_cell_or_from_columns(read, saved):
    cell = saved("a.csv", 'from,to,mass\na,"[""b"", ""c""]","{""PC|IC"": 0.5}"\n')
    columns = saved("b.csv", "from,to,mass.PC,Mass.PC|IC\na,b,0.5,0.2\na,b,,0.1\na,b,,\n")
    assert read(cell).events == [{"sender": "a", "receiver": ["b", "c"], "mass": {"PC|IC": 0.5}}]
    masses = [event.get("mass") for event in read(columns).events]
    assert masses == [{"PC": 0.5, "PC|IC": 0.2}, {"PC|IC": 0.1}, None]


def test_other_figures_show_whether_a_mark_groups_thousands(read, saved):
    german = saved("de.csv", "source;target;weight\na;b;1,5\nb;c;2.000\n")
    english = saved("en.csv", 'source,target,weight\na,b,1.5\nb,c,"2,000"\n')
    assert [event["weight"] for event in read(german, english).events] == [1.5, 2000] * 2


def test_only_named_columns_are_attributes_and_the_rest_are_listed(read, saved):
    path = saved("n.csv", "ID,Age,office,zip,sport\nann,31,007,75001,High\n")
    found = read(path, attributes=("age", "sport"), settings=["attributes.office.category=true"])
    attributes = {"age": 31, "office": "007", "sport": "High"}
    assert found.events == [{"node": "ann", "attributes": attributes}]
    assert "not used: zip" in found.account


def test_a_graph_editors_display_names_are_not_evidence(read, saved):
    assert read(saved("n.csv", "Id,Label\n1,Napoleon\n")).events == [{"node": "1"}]
    assert read(saved("n.csv", "Id,Label\n1,person\n")).events == [{"node": "1", "label": "person"}]


@pytest.mark.parametrize("header", ["", "when,x,who,whom\n", "time,_,sender,receiver\n"])
def test_columns_are_named_by_position_with_or_without_a_header(read, saved, header):
    path = saved("m.csv", f"{header}5,x,a,b\n6,y,b,c\n")
    found = read(path, columns=("time", "_", "sender", "receiver"))
    assert [(e["sender"], e["receiver"], e["time"]) for e in found.events] == [
        ("a", "b", 5),
        ("b", "c", 6),
    ]


def test_one_familiar_name_shows_a_header_above_columns_of_text(read, saved):
    path = saved("m.csv", "author,recipient\nann,bo\n")
    found = read(path, columns=("sender", "receiver"))
    assert found.events == [{"sender": "ann", "receiver": "bo"}]


def test_text_that_looks_like_another_format_is_still_a_cell(read, saved):
    path = saved("m", 'from,to,text\na,b,"see\n{""x"": 1}\ngraph [ ]"\n')
    assert read(path).events[0]["text"] == 'see\n{"x": 1}\ngraph [ ]'


def test_columns_by_position_spare_a_table_of_another_kind(read, saved):
    log, edges = saved("m.txt", "a b 5\n"), saved("e.csv", "source,target,weight\na,b,2\n")
    assert read(log, edges, columns=("sender", "receiver", "time")).events == [
        {"source": "a", "target": "b", "weight": 2},
        {"sender": "a", "receiver": "b", "time": 5},
    ]


def test_a_mapped_column_wins_over_one_with_the_fields_name(read, saved):
    path = saved("m.csv", "sender,Real Author,to\nrelay,ann,bo\n")
    assert read(path, mapping={"sender": "real author"}).events[0]["sender"] == "ann"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mapping": {"time": "snet"}}, "--map time=snet: no file has"),
        ({"mapping": {"writer": "sender"}}, "--map writer: no such field"),
        ({"attributes": ("age",)}, "--attributes age: no table"),
    ],
)
def test_a_misspelt_name_is_a_wrong_call(read, saved, options, message):
    with pytest.raises(UsageError, match=message):
        read(saved("m.csv", CLEAN), **options)


def test_a_given_kind_decides_what_the_ends_are(read, saved):
    edge = read(saved("a.csv", "from,to\na,b\n"), kind=Kind.EDGES)
    weighted = read(saved("b.txt", "a b 2\n"), kind=Kind.EDGES)
    message = read(saved("c.csv", "source,target\na,b\n"), kind=Kind.MESSAGES)
    assert edge.events == [{"source": "a", "target": "b"}]
    assert weighted.events == [{"source": "a", "target": "b", "weight": 2}]
    assert message.events == [{"sender": "a", "receiver": "b"}]


def test_one_table_may_hold_rows_of_every_kind(read, saved):
    path = saved("all.csv", "node,source,target,from,to,deleted\n,,,a,b,\n,a,b,,,no\na,,,,,TRUE\n")
    assert read(path).events == [
        {"node": "a", "deleted": True},
        {"source": "a", "target": "b", "deleted": False},
        {"sender": "a", "receiver": "b"},
    ]


def test_records_follow_the_paths_in_the_settings(read, saved):
    paths = ["fields.messages.sender=author.id", "fields.messages.mass=spam.belief"]
    path = saved("m.csv", "author.id,receiver,mass.PC\nann,bo,0.5\n")
    assert read(path, settings=paths).events == [
        {"author": {"id": "ann"}, "receiver": "bo", "spam": {"belief": {"PC": 0.5}}}
    ]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("a,b,c,d\n0,2,0,0\n0,0,0,0\n0,0,0,0\n0,0,1,0\n", "abcd"),
        (",a,b,c,d\na,0,2,0,0\nb,0,0,0,0\nc,0,0,0,0\nd,0,0,1,0\n", "abcd"),
        (";a;b;c;d\na;;2,0;;\nb;;;;\nc;;;;\nd;;;1;\n", "abcd"),
        ("0 2 0 0\n0 0 0 0\n0 0 0 0\n0 0 1 0\n", "0123"),
    ],
)
def test_an_adjacency_matrix_gives_its_nodes_and_edges(read, saved, content, names):
    a, b, c, d = names
    assert read(saved("matrix.csv", content)).events == [
        *({"node": name} for name in names),
        {"source": a, "target": b, "weight": 2},
        {"source": d, "target": c, "weight": 1},
    ]


def test_parquet_keeps_its_types_and_nesting(read, tmp_path):
    path = tmp_path / "m[1].parquet"
    rows = """select {'id': '007'} author, [7, 8] "to", 12.0::double id,
        timestamptz '2024-01-15 15:30:00+01' "timestamp", {'PC': 0.5, 'IC': null::double} mass"""
    duckdb.sql(rows).write_parquet(str(path))
    found = read(path, mapping={"sender": "author.id"})
    assert found.times == [microseconds(2024, 1, 15, 14, 30)]
    del found.events[0]["time"]
    assert found.events == [{"sender": "007", "receiver": [7, 8], "id": "12", "mass": {"PC": 0.5}}]


def test_unquoted_texts_keep_their_quotation_marks(saved):
    texts = ['"Hello, she said', "plain", 'and goodbye"', '"Yes" or "no", then']
    path = saved("sms.tsv", "".join(f"ham\t{text}\n" for text in texts))
    found = read_columns(path, ("label", "text"), FileOptions())
    assert found == ([1, 2, 3, 4], [["ham"] * 4, texts])


@pytest.mark.parametrize(
    "content",
    [
        "id,Body,label\n1,hi there,ham\n",
        '{"Body": "hi there", "label": "ham"}\n',
        "ham\thi there\t\n",
    ],
)
def test_wanted_columns_are_found_by_name_or_position(saved, content):
    found = read_columns(
        saved("t", content), ("label", "text"), FileOptions(mapping={"text": "body"})
    )
    assert found[1] == [["ham"], ["hi there"]]


def test_rows_may_have_any_length(saved):
    with opened(saved("groups.txt", "1 2 3\n\n4\n5 6\n"), "utf-8") as source:
        found = list(read_rows(source, FileOptions()))
    assert found == [(1, ["1", "2", "3"]), (3, ["4"]), (4, ["5", "6"])]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"\xe9,b", "line 3: .* not UTF-8"),
        (b"a,b,c", "line 3: the row has 3"),
        (b"a", "line 3: the row has 1"),
    ],
)
def test_a_bad_row_of_a_plain_table_is_named(saved, row, cause):
    path = saved("t.csv", b"label,text\nham,hi\n" + row + b"\nham,bye\n")
    with pytest.raises(ServiceError, match=cause):
        read_columns(path, ("label", "text"), FileOptions())


@pytest.mark.parametrize("cell", ["2024-13-01", "13/01/2024", "01 02 2024", "Jan 15", "1/1/9999"])
def test_an_impossible_or_partial_date_is_not_guessed_at(read, saved, cell):
    [event] = read(saved("m.csv", f"from,to,time\na,b,{cell}\n"), dates="mdy").events
    assert event["time"] == cell


def test_day_first_leaves_dates_that_start_with_their_year_alone(read, saved):
    path = saved("m.csv", "from,to,time\na,b,2024/01/02\na,b,03/01/2024\n")
    assert read(path, dates="dmy").times == [microseconds(2024, 1, 2), microseconds(2024, 1, 3)]


def test_parquet_strings_that_are_stored_as_bytes_are_text(read, tmp_path):
    rows = """select encode('José') sender, [encode('Zoë')] receiver, '\\xFF'::blob picture"""
    duckdb.sql(rows).write_parquet(str(path := tmp_path / "m.parquet"))
    assert read(path).events == [{"sender": "José", "receiver": ["Zoë"]}]


def test_a_file_that_unpacks_to_far_more_than_its_size_is_refused(read, saved, monkeypatch):
    monkeypatch.setattr(sources, "_ALWAYS_UNPACKED", 1 << 20)
    with pytest.raises(ServiceError, match="unpacks to over 200 times"):
        read(saved("m.zst", zstd.compress(bytes(1 << 24))))
