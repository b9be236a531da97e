"""The benchmark of random rows, in miniature."""

from benchmarks import sampling


def test_every_writer_has_a_fresh_and_an_open_dataset(tmp_path, capsys):
    sampling.main(["--scale", "0.002", "--files", "4", "--rounds", "1", "--cache", str(tmp_path)])
    printed = capsys.readouterr().out
    assert (printed.count("fresh"), printed.count("open")) == (4, 4)
    assert not any(tmp_path.iterdir())
