"""The compute features that come from a table's files, runs and reads."""

from collections import defaultdict
from statistics import fmean

from airflow_dq_provider.health import usage
from airflow_dq_provider.health.facts import Facts, Parallel
from airflow_dq_provider.health.features.verdicts import NEEDS_LINEAGE, full, some, unmeasured, zero
from airflow_dq_provider.model.health import Feature
from airflow_dq_provider.model.lineage import Job, Run
from airflow_dq_provider.model.values import counted, display_bytes

_NO_TASK = unmeasured("no Airflow task has been seen to write it", "Fill the table from an Airflow task.")
_NO_PRODUCER = unmeasured("nothing has been seen to write it", NEEDS_LINEAGE)
_REMOVALS = {"delete", "truncate"}
_GB = 1024**3


def location_exists(facts: Facts) -> Feature:
    entry = facts.entry
    if entry.location is None:
        return unmeasured("the catalog gives it no storage path")
    if entry.location_exists is None:
        return unmeasured(f"{entry.location} could not be listed", "Let the connection's user list the path.")
    if entry.location_exists:
        return full(f"{entry.location} exists")
    return zero(f"{entry.location} cannot be found", "Restore its files, or drop the table and stop its producer.")


def produces_data(facts: Facts) -> Feature:
    """Counts of rows come before the times of files, since an empty load writes files too."""
    window, snapshot = facts.settings.windows.produces_data_days, facts.snapshot
    loads = [
        (run.started_at, written.rows)
        for run in facts.runs
        for written in run.written
        if run.outcome == "success" and written.table == facts.table and written.mode not in _REMOVALS
    ]
    loaded = [rows for at, rows in loads if facts.is_within(at, window)]
    checked = [rows for at, rows in facts.checked_rows if facts.is_within(at, window)]
    if any(loaded):
        return full(f"its producer wrote rows within {window} days")
    if any(checked):
        return full(f"checks found rows in a partition of the last {window} days")
    if facts.is_within(snapshot.written_at, window):
        return full(f"the engine counted new rows within {window} days")

    idle = zero(f"no rows produced in {window} days", "Mend its producer or its input, or retire both.")
    # With a cycle a day, the first of `window` days running is a day short of the window.
    if checked and len(checked) >= len(loaded) and facts.days_since(min(facts.checked_rows).at) >= window - 1:
        return idle
    is_old = facts.first_used_at is not None and not facts.is_within(facts.first_used_at, window - 1)
    if loaded and None not in loaded and is_old:
        return idle
    if facts.is_within(facts.entry.modified_at, window) and not checked and 0 not in loaded:
        return full(f"its data was written within {window} days")
    if not _is_produced(facts):
        return _NO_PRODUCER
    counted_days = (snapshot.seen_at - snapshot.unwritten_since).days if snapshot.unwritten_since else 0
    is_stale = facts.entry.modified_at is not None and not facts.is_within(facts.entry.modified_at, window)
    has_stopped = facts.tasks and not loaded and is_old and facts.watched_since and not facts.entry.modified_at
    if is_stale or counted_days >= window or has_stopped:
        return idle
    return unmeasured(f"its rows have not been counted for {window} days", "Add a row_count rule on a dated partition.")


def is_read(facts: Facts) -> Feature:
    window, read_at = facts.settings.windows.is_read_days, usage.last_read(facts)
    if read_at and facts.is_within(read_at, window):
        return full(f"last read {counted(facts.days_since(read_at), 'day')} ago")
    if (days := usage.days_unread(facts)) < window:
        why = f"no read seen, in {days} of the {window} days that it takes to tell"
        return unmeasured(why, "Keep the listener on, or load a query log with dq lineage import.")
    if not _is_produced(facts):
        return _NO_PRODUCER
    return zero(f"produced, but not read in {window} days", "Stop its producer, if nobody needs the table.")


def runs_cleanly(facts: Facts) -> Feature:
    window = facts.settings.windows.runs_cleanly_days
    # A try that is retried has not failed yet.
    ended = [run for run in facts.runs if run.job.dag_id and run.outcome != "running" and not run.will_retry]
    recent = [run for run in ended if facts.is_within(run.ended_at or run.started_at, window)]
    if failed := [run for run in recent if run.outcome == "failed"]:
        tasks = some(sorted({str(run.job) for run in failed}))
        return zero(f"{tasks} failed {counted(len(failed), 'time')} in {window} days", f"Find out why {tasks} failed.")
    if recent:
        return full(f"{counted(len(recent), 'run')} in {window} days, and none failed")
    return unmeasured(f"its producer has not run in {window} days") if facts.tasks else _NO_TASK


def owner_consistent(facts: Facts) -> Feature:
    if not facts.tasks:
        return _NO_TASK
    left, owners = ({name.lower() for name in names} for names in (facts.settings.people_who_left, facts.owners))
    for task in facts.tasks:
        people, fix = facts.people(task.owner), f"Give {task} and the table the same owner."
        if gone := [name for name in people if name.lower() in left]:
            return zero(f"{task} is owned by {some(gone)}, who has left", f"Give {task} a new owner.")
        if not people:
            return zero(f"{task} has no owner", fix)
        if owners.isdisjoint(name.lower() for name in people):
            return zero(f"{task} is owned by {some(people)}, and the table by {some(facts.owners) or 'nobody'}", fix)
    return full(f"{some(facts.owners)} owns both it and its producer")


def no_brute_scan(facts: Facts) -> Feature:
    entry, limits = facts.entry, facts.settings.limits
    if not facts.partition_columns:
        return unmeasured("it has no partitions")
    reads = [read for read in facts.reads if facts.is_within(read.at, facts.settings.windows.lifecycle_days)]
    if not reads:
        return unmeasured("no query has been seen to read it", "Keep the listener on, or import a query log.")
    limit = limits.brute_scan_gb * _GB
    if entry.bytes is not None and entry.bytes <= limit:
        return full(f"it holds only {display_bytes(entry.bytes)}")
    scans = {usage.days_read(facts, read): read.job for read in reads}
    wide = {days: job for days, job in scans.items() if days and days.count > limits.brute_scan_days}
    for days, job in wide.items():
        held = {day: size for day, size in entry.days.items() if days.covers(day)}
        if held and (max(held) - min(held)).days >= limits.brute_scan_days and sum(held.values()) > limit:
            evidence = f"{job} read {days.count} days of partitions, which hold {display_bytes(sum(held.values()))}"
            return zero(evidence, f"Narrow the dates that {job} reads, or build its result a day at a time.")
    if None in scans:
        return unmeasured(f"the dates that {scans[None]} reads are not known", "Filter with literal dates.")
    if wide and not any(entry.days.values()):
        return unmeasured("the sizes of its partitions are not known")
    return full(f"no query read over {limits.brute_scan_days} days and {limits.brute_scan_gb:g} GB")


def no_skew(facts: Facts) -> Feature:
    if not (work := [*_mapped_runs(facts), *facts.spark_stages]):
        return unmeasured("no parallel instances of its producer were seen", "Map its task, or set spark_ui for Spark.")
    limits = facts.settings.limits
    skewed = [
        piece
        for piece in work
        if piece.slowest > piece.mean * (1 + limits.skew) and piece.slowest >= limits.skew_matters_after.total_seconds()
    ]
    name, instances, mean, slowest = max(skewed or work, key=lambda piece: piece.slowest)
    evidence = f"the slowest of {instances} instances of {name} took {slowest:,.1f} s, and their mean is {mean:,.1f} s"
    return (
        zero(evidence, f"Spread the work of {name} evenly: split or salt its biggest key.")
        if skewed
        else full(evidence)
    )


def _is_produced(facts: Facts) -> bool:
    return bool(facts.producers or facts.snapshot.written_at or (facts.entry.modified_at and facts.entry.days))


def _mapped_runs(facts: Facts) -> list[Parallel]:
    """Each mapped producer's latest run that has ended."""
    instances: dict[tuple[Job, str], dict[int, Run]] = defaultdict(dict)
    for run in facts.runs:
        if run.map_index >= 0:
            instances[run.job, run.run_id][run.map_index] = run
    latest = {}
    for (job, _), runs in instances.items():
        done = [run for run in runs.values() if run.outcome == "success"]
        times = [(run.ended_at - run.started_at).total_seconds() for run in done if run.ended_at]
        if len(times) == len(runs) > 1:
            latest[job] = Parallel(str(job), len(times), fmean(times), max(times))
    return list(latest.values())
