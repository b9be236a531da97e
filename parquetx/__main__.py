"""`python -m parquetx`."""

from parquetx.cli.main import main

if __name__ == "__main__":
    main(prog_name="parquetx")
