"""The command line on S3, whose address and account come from the environment."""

import numpy as np

import parquetx as px
from tests.cli.running import failure, run


def test_folders_in_and_out(s3):
    n = np.arange(6)
    px.write_dataset({"n": n, "k": n // 3}, s3.url("d"), partition_by="k")
    assert "is inside the input" in failure("merge", s3.url("d/"), s3.url("d/k=0/all"))
    run("merge", s3.url("d"), s3.url("all"))
    assert "--force" in failure("rewrite", s3.url("d"), s3.url("all"))
    run("rewrite", s3.url("all"), s3.url("e"), "--partition-by", "k")
    assert run("diff", s3.url("d"), s3.url("e")) == ""
    assert run("tail", "-n", 1, s3.url("e"), "--where", "k = 0") == "n\tk\n2\t0\n"
    assert run("verify", s3.url("e")).count(": ok\n") == 2
