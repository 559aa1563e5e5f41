"""A Great Expectations suite, in its quickest result format, which fetches no samples of bad rows."""

import great_expectations as gx
from great_expectations import expectations as e
from great_expectations.data_context.types.base import ProgressBarsConfig

from benchmarks.peers import sql
from benchmarks.peers.rules import PARENT, RULES, SOURCE, TABLE

_STATISTICS = {
    "min": e.ExpectColumnMinToBeBetween,
    "max": e.ExpectColumnMaxToBeBetween,
    "avg": e.ExpectColumnMeanToBeBetween,
    "sum": e.ExpectColumnSumToBeBetween,
}


def prepare(job):
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    url = f"{job.url.replace('postgresql', 'postgresql+psycopg2')}?options=-csearch_path%3D{job.schema}"
    source = context.data_sources.add_postgres("bench", connection_string=url)
    batches = source.add_table_asset(TABLE, table_name=TABLE).add_batch_definition_whole_table("whole")
    suite = gx.ExpectationSuite("bench")
    for rule in RULES:
        expectation = _expectation(rule)
        expectation.meta = {"name": rule.name}
        suite.add_expectation(expectation)

    def validate():
        results = batches.get_batch().validate(suite, result_format="BOOLEAN_ONLY").results
        if faults := [r.exception_info for r in results if r.exception_info.get("raised_exception") is not False]:
            raise RuntimeError(faults)
        return {result.expectation_config.meta["name"]: (bool(result.success), None) for result in results}

    return validate


def _expectation(rule):
    match rule.kind:
        case "rows":
            return e.ExpectTableRowCountToBeBetween(min_value=rule.low)
        case "nulls":
            return e.ExpectColumnValuesToNotBeNull(column=rule.column)
        case "duplicates" if len(rule.columns) > 1:
            return e.ExpectCompoundColumnsToBeUnique(column_list=list(rule.columns))
        case "duplicates":
            return e.ExpectColumnValuesToBeUnique(column=rule.column)
        case "range":
            return e.ExpectColumnValuesToBeBetween(column=rule.column, min_value=rule.low, max_value=rule.high)
        case "values":
            return e.ExpectColumnValuesToBeInSet(column=rule.column, value_set=list(rule.values))
        case "regex":
            return e.ExpectColumnValuesToMatchRegex(column=rule.column, regex=f"^{rule.text}$")
        case "at_most":
            lower, higher = rule.columns
            return e.ExpectColumnPairValuesAToBeGreaterThanB(column_A=higher, column_B=lower, or_equal=True)
        case "freshness":
            return e.ExpectColumnMaxToBeBetween(column=rule.column, min_value=rule.oldest)
        case "row_difference":
            return e.ExpectTableRowCountToEqualOtherTable(other_table_name=SOURCE)
        case "orphans":
            rows = sql.orphans(rule, "(SELECT * FROM {batch})", PARENT)
            return e.UnexpectedRowsExpectation(unexpected_rows_query=f"SELECT c.{rule.column} FROM {rows}")
    return _STATISTICS[rule.kind](column=rule.column, min_value=rule.low, max_value=rule.high)
