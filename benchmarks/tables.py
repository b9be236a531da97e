"""Presents the JSON document of `python -m benchmarks` as Markdown."""

from collections.abc import Iterator, Sequence

from benchmarks import goals
from benchmarks.report import Record, cores_text, grouped, heading, milliseconds, table

_MAX_NOTE_LENGTH = 200


def markdown(document: Record) -> str:
    blocks = [
        heading(document),
        "Times are warm medians in milliseconds. The speed-up is the fastest peer's time over that"
        " of parquetx. The floor is the codec's time plus a pass over the input and the output."
        " Size is the file's, over pyarrow's. A peer with no time was too far behind to be asked.",
    ]
    means = grouped(document["means"], "operation", "cores")
    for key, records in grouped(document["results"], "operation", "cores").items():
        operation, cores = key
        blocks.append(f"### {operation.capitalize()}, {cores_text(cores)}")
        blocks.append(table(_lines(records, means[key]), text_columns=1))
        blocks.append("\n".join(_notes(records)))
    return "\n\n".join(filter(None, [*blocks, *goals.blocks(document)]))


def _lines(results: Sequence[Record], means: Sequence[Record]) -> list[list[str]]:
    """The workloads of the mean, then the mean, then the variants."""
    libraries = list(dict.fromkeys(record["library"] for record in results))
    is_writing = results[0]["operation"] == "write"

    def ratios(records: Sequence[Record]) -> list[str]:
        ours = next((each for each in records if each["library"] == goals.OURS), {})
        digits = {"speedup": 2, "over_floor": 2} | ({"size_ratio": 3} if is_writing else {})
        return [f"{ours[key]:.{count}f}" if ours.get(key) else "" for key, count in digits.items()]

    def lines(in_means: bool) -> Iterator[list[str]]:
        chosen = [record for record in results if record["in_means"] == in_means]
        for (name,), records in grouped(chosen, "workload").items():
            times = {record["library"]: _time(record) for record in records}
            floor = records[0]["floor"]
            yield [
                name,
                *(times.get(library, "") for library in libraries),
                milliseconds(floor["seconds"]),
                f"{floor['codec_seconds'] / floor['seconds']:.0%}",
                *ratios(records),
            ]

    header = ["workload", *libraries, "floor", "codec in floor", "speed-up", "over floor"]
    mean_lines = [
        [f"geometric mean of {mean['workloads']}", *[""] * (len(libraries) + 2), *ratios([mean])]
        for mean in means
        if mean["library"] == goals.OURS and mean["workloads"] > 1
    ]
    return [header + ["size"] * is_writing, *lines(True), *mean_lines, *lines(False)]


def _time(record: Record) -> str:
    return "failed" if record["error"] else milliseconds(record["median_seconds"])


def _notes(results: Sequence[Record]) -> Iterator[str]:
    for record in results:
        place = f"- {record['workload']}: {record['library']}"
        if record["error"]:
            yield f"{place} failed: {record['error'][:_MAX_NOTE_LENGTH]!r}"
        elif record["caveat"]:
            yield f"{place} {record['caveat']}."
    if variants := dict.fromkeys(each["workload"] for each in results if not each["in_means"]):
        yield f"- Not in the mean: {', '.join(variants)}."
