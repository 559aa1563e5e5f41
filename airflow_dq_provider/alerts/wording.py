"""Every phrase of an alert, in English and in Simplified Chinese."""

from collections.abc import Sequence

_LANGUAGES = ("en", "zh")
_PHRASES = {
    "product": ("[Data quality]", "[数据质量]"),
    "red": ("red", "红色异常"),
    "orange": ("orange", "橙色异常"),
    "error": ("error", "校验失败"),
    "no_baseline": ("no baseline", "无基准值"),
    "pass": ("recovered", "已恢复"),
    "strong": ("strong", "强规则"),
    "weak": ("weak", "弱规则"),
    "blocks": ("blocks", "阻塞"),
    "superseded": ("checked again since", "此后已重新校验"),
    "blocked_title": ("Blocked: {subject}", "已阻塞：{subject}"),
    "warning_title": ("Warning, not blocked: {subject}", "告警，未阻塞：{subject}"),
    "recovered_title": ("Recovered: {subject}", "已恢复：{subject}"),
    "partly_recovered_title": ("Partly recovered: {subject}", "部分恢复：{subject}"),
    "unrecovered": ("Rules not yet recovered in {subject}: {count}", "{subject} 仍有 {count} 条规则未恢复"),
    "still_blocked_title": ("Partly recovered, still blocked: {subject}", "部分恢复，仍被阻塞：{subject}"),
    "digest_title": ("Digest of {count} results: {tally}", "汇总，共 {count} 条结果：{tally}"),
    "blocked_reports": ("{blocked} of {count} reports blocked", "{count} 份报告中 {blocked} 份已阻塞"),
    "notices_title": ("Digest of {count} notices: {tally}", "汇总，共 {count} 条通知：{tally}"),
    "counts_title": ("Details left out: {tally}", "详情已省略：{tally}"),
    "tally": ("{count} {what}", "{what} {count} 条"),
    "unlisted": ("Not listed: {tally}", "未列出：{tally}"),
    "unlisted_in": ("Not listed, in {table}: {tally}", "未列出（{table}）：{tally}"),
    "more_lines": ("and {count} more lines", "另有 {count} 行"),
    "more_names": ("{names} and {count} more", "{names} 等，另有 {count} 个"),
    "comma": (", ", "，"),
    "value": ("value {value}", "实际值 {value}"),
    "rows": ("{value} rows checked", "校验 {value} 行"),
    "baseline": ("baseline {value}", "基准值 {value}"),
    "bounds": ("expected between {low} and {high}", "动态阈值 {low} 至 {high}"),
    "expect_condition": ("expect: {text}", "期望：{text}"),
    "orange_condition": ("orange: {text}", "橙色阈值：{text}"),
    "red_condition": ("red: {text}", "红色阈值：{text}"),
    "gate": ("Gate: {text}", "任务：{text}"),
    "checked_at": ("Checked: {text}", "校验时间：{text}"),
    "downstream_tables": ("Downstream tables: {text}", "下游表：{text}"),
    "downstream_dags": ("Downstream DAGs: {text}", "下游 DAG：{text}"),
    "owners": ("Owners affected: {text}", "受影响的负责人：{text}"),
    "red_upstream_tables": ("Upstream tables that are red: {text}", "同样异常的上游表：{text}"),
    "link": ("Details", "查看详情"),
    "late": ("late", "未按时就绪"),
    "late_title": ("Late: {subject}", "未按时就绪：{subject}"),
    "late_due": ("Not clear by {time}", "截至 {time} 仍未通过校验"),
    "late_unchecked": ("No gate has reported on it", "尚无任务校验该分区"),
    "late_blocked": ("Blocked by: {text}", "阻塞任务：{text}"),
    "late_pending": ("Waiting for: {text}", "等待任务：{text}"),
    "ready": ("now clear", "已就绪"),
    "ready_title": ("Now clear, after its deadline: {subject}", "已就绪（晚于截止时间）：{subject}"),
    "health": ("health digest", "健康分日报"),
    "health_title": ("Table health on {day}", "{day} 数据资产健康分"),
    "health_fall": ("Fell from {before} to {after}: {table}", "{table} 从 {before} 分降至 {after} 分"),
    "health_fix": ("Worth {points} points: {table}: {fix}", "{table} 可提升 {points} 分：{fix}"),
    "health_unreachable": ("Not scored: {text}", "未能评分：{text}"),
    "health_quiet": ("No score fell, and nothing needs fixing", "没有表的分数下降，也没有待修复项"),
    "test": ("trial message", "测试消息"),
    "test_title": ("Trial message", "测试消息"),
    "test_line": ("Alerts will arrive here. Nothing is wrong.", "告警将发送到这里。这只是一条测试消息。"),
}
_MOST_NAMES = 8


class Wording:
    """`say("value", value=3)` is that phrase in one language."""

    def __init__(self, language: str) -> None:
        self.language = language

    def __call__(self, phrase: str, **values: object) -> str:
        return _PHRASES[phrase][_LANGUAGES.index(self.language)].format(**values)

    def names(self, names: Sequence[str]) -> str:
        shown = self("comma").join(shorten(name, 80) for name in names[:_MOST_NAMES])
        return self("more_names", names=shown, count=len(names) - _MOST_NAMES) if len(names) > _MOST_NAMES else shown


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def subject(table: str | None, partition: str | None) -> str:
    return " ".join(shorten(part, 120) for part in (table, partition) if part)
