import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railyard.cluster.plugins.module_utils._rdma import output
from tests.lab.host import ROOT

RULE = "-" * 87
SAMPLES = ROOT.parent / "shared" / "tool-output"


def table(unit, row):
    heading = f" #bytes     #iterations    BW peak[{unit}]    BW average[{unit}]   MsgRate[Mpps]"
    return "\n".join([" GID index       : 3", RULE, heading, row, RULE])


@pytest.mark.parametrize(
    ("unit", "average", "gbps"), [("Gb/sec", "97.50", 97.5), ("MiB/sec", "1000.00", 8.3886), ("MB/sec", "1000", 8.3886)]
)
def test_every_release_s_unit_becomes_gigabits(unit, average, gbps):
    assert output.bandwidth_gbps(table(unit, f" 65536      5000     0.00     {average}  \t\t   0.186932")) == gbps


def test_a_warning_between_the_heading_and_the_row_is_passed_over():
    warning = "Conflicting CPU frequency values detected: 800.000000 != 3400.000000. CPU Frequency is not max."
    assert output.bandwidth_gbps(table("Gb/sec", f"{warning}\n 65536 5000 0.00 12.5 0.02")) == 12.5


@pytest.mark.parametrize("row", ["", " 65536 5000 0.00", " Completion with error at client", " 65536 0 0.00 -nan -nan"])
def test_a_missing_or_broken_row_is_no_figure(row):
    assert output.bandwidth_gbps(table("Gb/sec", row)) is None


def test_latency_is_read_by_heading_in_long_and_short_tables():
    start = " #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]"
    rest = "    t_avg[usec]    t_stdev[usec]   99% percentile[usec]   99.9% percentile[usec] "
    long = f"{start}{rest}\n 2  1000  1.40  7.10  1.46 \t 1.48 \t0.12\t\t1.90 \t\t7.10"
    assert output.latency_us(long) == {"typical": 1.46, "average": 1.48, "p99": 1.9}
    assert output.latency_us(f"{start}\n 2 1000 1.4 7.1 1.46") == {"typical": 1.46, "average": None, "p99": None}


@given(st.text())
def test_text_without_a_table_is_no_figure(text):
    assert (output.bandwidth_gbps(text), output.latency_us(text)) == (None, None)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the published perftest output is not beside the checkout")
@pytest.mark.parametrize(
    ("name", "gbps"),
    [
        ("ib_write_bw-rdmacm-4qp-gbits.txt", 98.01),
        ("ib_write_bw-spark-run-infinitely.txt", 92.57),
        ("superbench-ib_loopback_8M_size.log", 201.8),
    ],
)
def test_published_output(name, gbps):
    assert output.bandwidth_gbps((SAMPLES / name).read_text()) == pytest.approx(gbps, abs=0.01)
