"""The benchmark of these libraries, in miniature."""

from benchmarks import libraries


def test_it_reports_every_case(tmp_path, capsys):
    libraries.main(["--scale", "0.001", "--rounds", "1", "--cache", str(tmp_path)])
    output = capsys.readouterr().out
    assert (output.count("| pyiceberg: "), output.count("| datasets: ")) == (2, 2)
