"""Holds the results of `python -m benchmarks` against parquetx's targets. Nothing is measured."""

from collections.abc import Iterator, Sequence

from benchmarks.report import Record, cores_text, grouped, mebibytes, milliseconds, table, verdict

OURS = "parquetx"

MEAN_SPEEDUPS = {"read": 2.0, "write": 3.0}
LOWEST_SPEEDUP = 1.15
LARGEST_SIZE = 1.02
HIGHEST_OVER_FLOOR = 1.3
GAIN_PER_CORE, LARGE_TABLE_BYTES = 0.9, 64 << 20


def read_memory_limit(result_bytes: int) -> int:
    return int(1.15 * result_bytes) + (64 << 20)


def blocks(document: Record) -> Iterator[str]:
    timed = [record for record in document["results"] if not record["error"]]
    ours = [record for record in timed if record["library"] == OURS]
    if not ours:
        return
    most_cores = max(record["cores"] for record in ours)
    yield "### Goals"
    yield table(list(_goal_lines(ours, document["means"], most_cores)), text_columns=2)
    for operation in dict.fromkeys(record["operation"] for record in ours):
        yield f"### {operation.capitalize()} in a real job, {cores_text(most_cores)}"
        yield _explanation(operation, most_cores)
        records = [record for record in timed if record["operation"] == operation]
        yield table(list(_job_lines(records, most_cores)), text_columns=1)


def _goal_lines(
    ours: Sequence[Record], means: Sequence[Record], most_cores: int
) -> Iterator[list[str]]:
    def at_least(goal: str, place: str, value: float, target: float) -> list[str]:
        return [goal, place, f"{value:.2f}", f">= {target:.2f}", verdict(value >= target)]

    def worst(goal: str, records: Sequence[Record], key: str, target: float) -> Iterator[list[str]]:
        if candidates := [record for record in records if record[key]]:
            record = (min if key == "speedup" else max)(candidates, key=lambda each: each[key])
            place, value = f"{record['workload']}, {cores_text(record['cores'])}", record[key]
            if key == "speedup":
                yield at_least(goal, place, value, target)
            else:
                yield [goal, place, f"{value:.3f}", f"<= {target:.2f}", verdict(value <= target)]

    yield ["goal", "where", "result", "target", "met"]
    for (operation,), records in grouped(ours, "operation").items():
        for mean in grouped(means, "library", "operation", "cores")[OURS, operation, most_cores]:
            place = f"mean of {mean['workloads']}, {cores_text(most_cores)}"
            yield at_least(
                f"{operation}: speed-up", place, mean["speedup"], MEAN_SPEEDUPS[operation]
            )
        counted = [record for record in records if record["in_means"]]
        variants = [record for record in records if not record["in_means"]]
        yield from worst(f"{operation}: lowest speed-up", counted, "speedup", LOWEST_SPEEDUP)
        yield from worst(f"{operation}: lowest among variants", variants, "speedup", 1)
        large = [record for record in counted if record["table_bytes"] >= LARGE_TABLE_BYTES]
        yield from worst(f"{operation}: most over floor", large, "over_floor", HIGHEST_OVER_FLOOR)
        yield from worst(f"{operation}: largest size", counted, "size_ratio", LARGEST_SIZE)


def _explanation(operation: str, cores: int) -> str:
    sentences = [
        "The first call in a fresh process, in milliseconds, must be ahead of every peer's."
    ]
    if cores > 1:
        sentences.append(
            f"The gain over one core must be {GAIN_PER_CORE * cores:g} on tables from"
            f" {LARGE_TABLE_BYTES >> 20} MiB up."
        )
    if operation == "read":
        sentences.append("The limit of its peak memory is 1.15 times the result plus 64 MiB.")
    return " ".join(sentences)


def _job_lines(records: Sequence[Record], cores: int) -> Iterator[list[str]]:
    is_reading = records[0]["operation"] == "read"
    yield [
        *("workload", "first call", "best peer's", "met"),
        *(("gain", "met") if cores > 1 else ()),
        *(("peak MiB", "limit MiB", "met") if is_reading else ("peak MiB",)),
    ]
    places = grouped(records, "workload", "cores")
    ours = {(each["workload"], each["cores"]): each for each in records if each["library"] == OURS}
    for (name, its_cores), record in ours.items():
        if its_cores != cores:
            continue
        first, peak = record["first_seconds"], record["peak_bytes"]
        peers = [each["first_seconds"] for each in places[name, cores] if each["is_peer"]]
        cells = [name, milliseconds(first)]
        cells += [milliseconds(min(peers)), verdict(first < min(peers))] if peers else ["", ""]
        if cores > 1:
            cells += _gain_cells(record, ours.get((name, 1)))
        cells.append(mebibytes(peak))
        if is_reading:
            limit = read_memory_limit(record["table_bytes"])
            cells += [mebibytes(limit), verdict(peak <= limit)]
        yield cells


def _gain_cells(record: Record, on_one_core: Record | None) -> list[str]:
    if on_one_core is None:
        return ["", ""]
    gain = on_one_core["median_seconds"] / record["median_seconds"]
    is_large = record["table_bytes"] >= LARGE_TABLE_BYTES
    return [f"{gain:.2f}", verdict(gain >= GAIN_PER_CORE * record["cores"]) if is_large else ""]
