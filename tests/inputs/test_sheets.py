"""A catalogue and a table of measurements, as a spreadsheet saves them."""

import pytest

import hwfront

QUOTES = ["kind,name,figure,value", "dram,GDDR6-20000,usd_per_gb,3.25", "dram,HBM3E-9600,usd_per_gb,12.5"]
RUNS = [
    "part,model,precision,tensor,prompt,reply,users,tpot_ms",
    "h100-sxm,llama-3.1-8b,bf16,1,1000,200,8,3.25",
    "h100-sxm,llama-3.1-8b,bf16,1,1000,200,32,12.5",
]


def prices(path):
    parts = hwfront.load("radar", catalog=path).catalog.parts["dram"]
    return [parts[name].usd_per_gb for name in ("GDDR6-20000", "HBM3E-9600")]


def times(path):
    return [run.measured for run in hwfront.calibrate(path).runs]


both_readers = pytest.mark.parametrize(("lines", "read"), [(QUOTES, prices), (RUNS, times)], ids=["quotes", "runs"])


@pytest.fixture
def saved(tmp_path):
    def write(lines):
        (tmp_path / "sheet.csv").write_text("\r\n".join(lines) + "\r\n", "utf-8-sig")
        return tmp_path / "sheet.csv"

    return write


@both_readers
@pytest.mark.parametrize(
    "form",
    [
        lambda lines: ["sep=,", *lines],
        lambda lines: ["sep=|", *(line.replace(",", "|") for line in lines)],
        lambda lines: ["Figures of 3 March, by model", ",,,", *lines],
        lambda lines: ["sep=;", "Our figures;;;", *(line.replace(",", ";") for line in lines)],
        lambda lines: [f"{lines[0]},Remarks", f'{lines[1]},"asked again, no change"', lines[2]],
        lambda lines: [f"{lines[0]},", f"{lines[1]},to check", f"{lines[2]},"],
    ],
    ids=["sep", "sep and bars", "title", "sep and title", "remarks", "remarks with no heading"],
)
def test_a_separator_line_a_title_and_remarks_change_nothing(saved, lines, read, form):
    assert read(saved(form(lines))) == [3.25, 12.5]


@both_readers
@pytest.mark.parametrize(
    ("form", "cause"),
    [
        (lambda lines: [lines[1], lines[0], lines[2]], "line 1: looks like a row, but is above the header on line 2"),
        (lambda lines: ["Title", lines[0], f"{lines[1]},to check"], "line 3: has more cells than the header"),
    ],
)
def test_a_row_that_could_be_lost_or_misread_is_named(saved, lines, read, form, cause):
    with pytest.raises(hwfront.InputError, match=cause):
        read(saved(form(lines)))
