from pathlib import Path

import pytest

from earmark.domain.errors import InvalidRequest
from earmark.jobs.lists.listing import NoList, read_listing
from earmark.jobs.lists.times import Calendar

CLEAN = "file,external_id,recorded_at,agent_name\nmay/a.wav,007,2025-05-14 09:30,Zoë\n"


@pytest.fixture
def read(tmp_path):
    def read(text, order=None, zone=None, encoding="utf-8"):
        (tmp_path / "list.csv").write_bytes(text.encode(encoding))
        calendar = Calendar.checked(order, zone)
        return read_listing(tmp_path / "list.csv", calendar, read.notes.append)

    read.notes = []
    return read


@pytest.fixture
def times(read):
    def times(*cells, **calendar):
        calls = read("file\ttime\n" + "".join(f"a.wav\t{cell}\n" for cell in cells), **calendar)
        return [call.details["recorded_at"].removesuffix(":00+00:00") for call in calls]

    return times


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'File\n"Calls of May,,\n\n' + CLEAN,
        CLEAN.replace("\n", ",,\n,,,\n\n"),
        CLEAN + CLEAN.splitlines()[0],
        CLEAN.replace("may/a", ".\\may\\a"),
        CLEAN.replace("may/a.wav", '"""C:\\Users\\me\\Calls\\may\\a.wav"""'),
        CLEAN.replace("may/a", "\\\\nas\\calls\\may\\a"),
        " File Name ,CALL-ID,Date,Time,agentName\nmay/a.wav,007,14.05.2025,9:30 AM,Zoë",
    ],
)
def test_a_list_as_spreadsheets_save_it_reads_like_a_clean_one(read, tmp_path, text):
    (tmp_path / "may").mkdir()
    (tmp_path / "may/a.wav").touch()

    [call] = read(text)

    assert (call.path, call.relative.as_posix()) == (tmp_path / "may/a.wav", "may/a.wav")
    assert call.details == {
        "external_id": "007",
        "recorded_at": "2025-05-14T09:30:00+00:00",
        "metadata": {"agent_name": "Zoë"},
    }


def test_two_windows_paths_are_never_taken_for_one_file(read, tmp_path):
    (tmp_path / "a.wav").touch()

    calls = read("file\nC:\\mon\\a.wav\nC:\\tue\\a.wav")

    assert [call.path.exists() for call in calls] == [False, False]


def test_no_output_lies_outside_its_folder(read):
    calls = read("file\n../../a.wav\n/srv/b.wav\nmay/../../c.wav\n/")

    assert [call.relative.as_posix() for call in calls] == ["a.wav", "b.wav", "c.wav", "recording"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header with a file column"),
        ("a.wav,7\n", "no header with a file column"),
        ("file,id\n\n,7\n", "line 3: .* names no file"),
        ("file,Team,team\n", 'two columns are called "team"'),
        ("file,agent\na.wav,Doe, Jo\n", 'line 2: "Jo" has no heading'),
        ('file,note\na.wav,"open\nb.wav,x\n', "line 2: a quotation mark"),
        ("file,id\na.wav,1.23457E+15\n", "line 2: the spreadsheet has rounded the id"),
    ],
)
def test_a_faulty_list_names_its_fault(read, text, cause):
    with pytest.raises(InvalidRequest, match=cause):
        read(text)


def test_another_encoding_is_named(read):
    with pytest.raises(InvalidRequest, match="CSV UTF-8"):
        read(CLEAN, encoding="cp1252")


@pytest.mark.parametrize(
    "cell",
    [
        "2025-03-14T15:30:00Z",
        "2025-03-14T17:30+02:00",
        "2025-03-14 17:30 GMT+2",
        "2025/03/14 15:30 UTC",
        "20250314T153000",
        "14/03/2025 15:30",
        "3/14/25 3:30 PM",
        "3/14/2025, 3:30:00\u202fpm",
        "14. 3. 2025 15:30",
        "14-Mar-25 15:30",
        "Friday, March 14th, 2025 at 3:30 pm",
        "Fri, 14 Mar 2025 10:30:00 -0500",
        "45730,6458333",
        "1741966200",
    ],
)
def test_spellings_of_one_moment(times, cell):
    assert times(cell) == ["2025-03-14T15:30"]


def test_the_column_or_the_flag_settles_day_and_month(times):
    assert times("01/02/2025", "25/02/2025")[0] == "2025-02-01T00:00"
    assert times("01/02/2025", "02/25/2025")[0] == "2025-01-02T00:00"
    assert times("01/02/2025", "2025-01-02", order="dmy") == [
        "2025-02-01T00:00",
        "2025-01-02T00:00",
    ]
    assert times("25-01-02", order="ymd") == ["2025-01-02T00:00"]


def test_an_assumed_zone_is_stated(times, read):
    assert times("2025-07-01 12:00", "2025-07-01 12:00Z", zone="Europe/Paris") == [
        "2025-07-01T10:00",
        "2025-07-01T12:00",
    ]
    assert read.notes == []
    times("2025-07-01 12:00")
    assert "taken as UTC" in read.notes[0]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["02/02/2025", "01/02/2025"], "line 3: .*dmy for 2025-02-01 or .*mdy for 2025-01-02"),
        (["25-03-14"], "--date-order ymd for 2025-03-14"),
        (["25/02/2025", "02/25/2025"], "line 3: .* not a date in the list's order"),
        (["March 14"], "lacks its day, month or year"),
        (["09:30"], "not a date and time"),
        (["010203"], "not a date and time"),
        (["01 02 2025"], "--date-order"),
        (["########"], "not a date and time"),
        (["2025-03-14 09:30 CST"], "has the zone CST"),
        (["2025-10-26 02:30"], "change of the clocks"),
    ],
)
def test_an_unclear_time_is_not_guessed(times, cells, cause):
    with pytest.raises(InvalidRequest, match=cause):
        times(*cells, zone="Europe/Paris")


def test_a_list_in_an_archive_is_read_without_the_disk():
    def read(content):
        exists = {Path("x.zip/may/a.wav")}.__contains__
        return read_listing(Path("x.zip/list.csv"), Calendar(), print, content, exists)

    assert [row.path for row in read(b"file\rD:\\Calls\\may\\a.wav\r")] == [Path("x.zip/may/a.wav")]
    with pytest.raises(NoList):
        read("agent,team\nZoë,1\n".encode("cp1252"))
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(InvalidRequest, match="not UTF-8"):
            read(CLEAN.encode(encoding))
