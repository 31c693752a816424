"""`trace`: a log's statistics by hand, the forms that people export, and the errors."""

import csv
import gzip
import io
import json
import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import hwfront

START = datetime(2024, 2, 1, 23, 59, tzinfo=UTC)
TIMES = sorted([*range(0, 120_001, 2000), *range(70_500, 71_500, 100)])
"""Milliseconds. One request every 2 s for two minutes, and a burst of 10 that straddles a whole second."""
ROWS = [(START + timedelta(milliseconds=ms), 1000 + i, i % 7) for i, ms in enumerate(TIMES)]


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        path = tmp_path / "log"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return hwfront.trace(path, **options)

    return write_and_read


def table(header="time,prompt,reply", clock=datetime.isoformat, rows=ROWS, between=",", end="\n"):
    lines = [header.split(","), *([clock(time), prompt, reply] for time, prompt, reply in rows)]
    return "".join(between.join(map(str, line)) + end for line in lines)


def test_the_figures_by_hand(read):
    found, rate = read(table()), 70 / 120
    assert (found.requests, found.duration_s, found.requests_per_s) == pytest.approx((71, 120, rate))
    squares = 59 * 2**2 + 0.5**2 + 9 * 0.1**2 + 0.6**2
    assert found.arrival_cv == pytest.approx((squares / 70 * rate**2 - 1) ** 0.5)
    assert [(p.window_s, p.requests) for p in found.peaks] == [(1, 10), (10, 15), (60, 40)]
    assert [p.peak_to_average for p in found.peaks] == pytest.approx([10 / rate, 1.5 / rate, 40 / 60 / rate])
    assert found.peaks[0].aligned_peak_to_average == pytest.approx(6 / rate)
    assert found.busiest_minute.start_s == 12 and found.busiest_minute.totals["prompt"] == sum(range(1006, 1046))
    prompt = found.sizes["prompt"]
    assert (prompt.min, prompt.p50, prompt.mean, prompt.p90, prompt.max) == (1000, 1035, 1035, 1063, 1070)


def test_peaks_against_counting_every_window(read):
    generator = np.random.default_rng(1)
    times, sizes = np.cumsum(generator.gamma(0.2, 2000, 400)).astype(int), generator.integers(1, 9999, 400)
    found = read("time_ms,bytes\n" + "".join(f"{t},{size}\n" for t, size in zip(times, sizes, strict=True)))
    assert len(found.peaks) == 3
    for peak in found.peaks:
        windows = [sizes[(times >= t) & (times < t + 1000 * peak.window_s)] for t in times]
        usual = found.requests_per_s * peak.window_s * sizes.mean()
        assert peak.requests == max(map(len, windows))
        assert peak.sizes_peak_to_average["bytes"] == pytest.approx(max(map(sum, windows)) / usual)


def test_even_arrivals_have_no_peak(read):
    found = read("time_s,bytes\n" + "".join(f"{i / 10},5\n" for i in range(300)))
    assert [p.peak_to_average for p in found.peaks] == pytest.approx([1, 1]) and found.busiest_minute is None
    assert found.arrival_cv < 1e-9 and not found.notes


def millis(time):
    return round(time.timestamp() * 1000)


FORMS = {
    "semicolons": table(between=";", end="\r\n"),
    "tabs, as UTF-16": table(between="\t").encode("utf-16"),
    "gzip": gzip.compress(table().encode()),
    "Azure's names": table("TIMESTAMP,ContextTokens,GeneratedTokens", lambda t: f"{t:%Y-%m-%d %H:%M:%S.%f}0"),
    "epoch seconds": table("ts,input_tokens,output_tokens", datetime.timestamp),
    "epoch seconds, to six places": table(clock=lambda t: f"{t.timestamp():.6f}"),
    "in UTC": table(clock=lambda t: f"{t:%Y-%m-%dT%H:%M:%S.%f}Z"),
    "epoch milliseconds": table(clock=millis),
    "decimal commas": table(clock=lambda t: f"{t.timestamp():.3f}".replace(".", ","), between=";"),
    "another zone": table(clock=lambda t: f"{t + timedelta(hours=2):%Y-%m-%dT%H:%M:%S.%f}+02:00"),
    "out of order": table(rows=ROWS[::-1]),
    "a title": "Requests of February\n\n" + table(),
    "JSON Lines": "".join(
        json.dumps({"created": millis(t), "usage": {"prompt_tokens": p, "completion_tokens": r}}) + "\n"
        for t, p, r in ROWS
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_requests(read, form):
    found = read(FORMS[form])
    assert found.requests == 71 and found.digest == read(table()).digest


def test_options_settle_what_is_unclear(read):
    plain, day_first = read(table()).digest, table(clock=lambda t: f"{t:%d/%m/%Y %H:%M:%S.%f}")
    with pytest.raises(hwfront.InputError, match=r"line 2: time = .*ambiguous.*--date-order"):
        read(day_first)
    assert read(day_first, date_order="dmy").digest == plain
    odd = table("a,b,c", lambda t: millis(t) - millis(START))
    assert read(odd, columns={"time": "a", "prompt": "b", "reply": "c"}, time_unit="ms").digest == plain


@pytest.mark.parametrize(
    ("line", "row", "message"),
    [
        (1, "time,prompt,other", "no column for the reply tokens"),
        (1, "id,prompt,reply", "no column for the arrival time"),
        (40, "2024-02-02T00:00:10+00:00,12", "has 2 fields"),
        (40, "2024-02-02T00:00:10+00:00,,3", "is empty"),
        (41, "2024-02-02T00:00:10+00:00,many,3", "not a number"),
        (42, "2024-02-02T00:00:10+00:00,-4,3", "must be from 0"),
        (43, f"2024-02-02T00:00:10+00:00,{2**64 + 5},3", "must be from 0"),
        (72, "2024-02-30T00:00:10+00:00,4,3", "is no date"),
        (30, "2024-02-02T00:00:10,4,3", "time zone"),
    ],
)
def test_a_bad_row_is_named_by_its_line(read, line, row, message):
    lines = table().splitlines()
    lines[line - 1] = row
    with pytest.raises(hwfront.InputError, match=rf"log: line {line}: .*{re.escape(message)}"):
        read("\n".join(lines))


def test_line_numbers_hold_across_batches_and_blank_lines(read):
    rows = "".join(f"{i},5\n\n" for i in range(6000))
    with pytest.raises(hwfront.InputError, match="line 12002: bytes"):
        read(f"time,bytes\n{rows}6000,x\n")
    records = "".join(f'{{"time": {i}, "bytes": 5}}\n\n' for i in range(12_000))
    with pytest.raises(hwfront.InputError, match='line 24001: has no "bytes"'):
        read(records + '{"time": 1}')


def test_whatever_is_skipped_or_doubtful_is_noted(read):
    notes = " ".join(read(table() + "# restarted\n" + table(rows=ROWS[:1])).notes)
    assert all(what in notes for what in ("comments skipped: 1", "repeats of the header skipped: 1", "now sorted: 1"))
    assert "one silence" in " ".join(read(table(rows=[*ROWS, (START + timedelta(days=9), 1, 1)])).notes)
    assert "gaps are 0" in " ".join(read(table(clock=lambda t: f"{t:%Y-%m-%d %H:%M}")).notes)


def test_the_command(cli):
    text, as_json, as_csv = (cli("trace", "-", *more, stdin=table()) for more in ((), ("--json",), ("--csv",)))
    assert text.exit_code == 0 and text.stdout.startswith("71 requests in 0:02:00")
    assert json.loads(as_json.stdout)["busiest_minute"]["requests"] == 40
    assert next(csv.DictReader(io.StringIO(as_csv.stdout)))["prompt.p50"] == "1035.0"
    named = cli("trace", "-", "--column", "time=a", "--json", stdin=table("a,prompt,reply"))
    assert json.loads(named.stdout)["columns"]["time"] == "a"
    for arguments, message in ((["nowhere.csv"], "cannot be read"), (["-", "--column", "a"], "ROLE=NAME")):
        run = cli("trace", *arguments)
        assert run.exit_code == 2 and message in run.stderr


@pytest.mark.parametrize(("name", "figures"), [("code", (8819, 1469, 13)), ("conv", (19366, 1020, 129))])
def test_the_azure_logs(reference, name, figures):
    found = hwfront.trace(reference / "traces" / f"AzureLLMInferenceTrace_{name}.csv")
    assert (found.requests, found.sizes["prompt"].p50, found.sizes["reply"].p50) == figures and not found.notes


def test_numbers_that_may_be_a_spreadsheets_dates_need_a_unit(tmp_path):
    (path := tmp_path / "log.csv").write_text("time,bytes\n45246.75,10\n45247.0,10\n")
    with pytest.raises(hwfront.InputError, match=r"line 2.*spreadsheet"):
        hwfront.trace(path)
    assert hwfront.trace(path, time_unit="d").duration_s == 6 * 3600
