"""From files and mappings to monitors."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from airflow_dq_provider.model.errors import nearest_spelling
from airflow_dq_provider.rules.documents import TOO_MUCH, YAML_SUFFIXES, read_documents
from airflow_dq_provider.rules.fields import as_items, typing_hint
from airflow_dq_provider.rules.files import is_rule_file, rule_files
from airflow_dq_provider.rules.folder import Shared, read_shared
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.problems import Located, Place, Problems, find_key, place_of
from airflow_dq_provider.rules.rule import Rule
from airflow_dq_provider.rules.streams import StreamMonitor
from airflow_dq_provider.rules.templates import Size, Template, overlaid

MOST_RULES = 10_000
DEEPEST_INCLUDE = 20

Kinds = Mapping[str, type[Rule]]


class Loader:
    """Reads each file once, and gathers every fault in `problems`."""

    def __init__(
        self, kinds: Kinds, stream_kinds: Kinds, rules_folder: Path | None, *, unrendered: bool = False
    ) -> None:
        self.problems = Problems()
        self._kinds, self._stream_kinds = kinds, stream_kinds
        self._rules_folder, self._unrendered = rules_folder, unrendered
        self._rule_keys = {key for kind in kinds.values() for key in kind.model_fields}
        self._documents: dict[Path, list[Any] | None] = {}
        self._shared: dict[Path, Shared | None] = {}
        self._included: set[Path] = set()

    def load(self, paths: Iterable[Path], overrides: Mapping[str, Any]) -> list[Monitor]:
        holdings = {path: self._files(path) for path in map(self._found, paths)}
        files = {_real(file): file for held in holdings.values() for file in held}
        monitors, tableless, filled = [], [], set()
        for real, file in files.items():
            shared = self._shared_for(file.parent)
            for index, document in enumerate(self._read(file) or ()):
                if isinstance(document, Mapping) and (_is_monitor(document) or "table" in overrides):
                    given = overlaid(document, overrides)
                    monitors.append(self._monitor(given, shared, file, place_of(document), index))
                    filled.add(real)
                else:
                    tableless.append((real, file, document))
        for real, file, document in tableless:
            if real not in self._included:
                self._refuse_tableless(document, file)
        if not self.problems.times_added:
            for path, held in holdings.items():
                if monitors and _holds_settings(path):  # as rules/*.yaml names it
                    continue
                if not any(_real(file) in filled or (file == path and _real(file) in self._included) for file in held):
                    self.problems.add("no rules were found here", Place(str(path)))
            if not holdings:
                self.problems.add("no rule file or folder was given")
        return [monitor for monitor in monitors if monitor]

    def load_with_shared(self, paths: Sequence[Path]) -> tuple[list[Monitor], Shared]:
        """Also return the dq.yaml over the first path. A folder may hold that and no monitor."""
        found = list(map(self._found, paths))
        folders = [path if os.path.isdir(path) else path.parent for path in found]  # noqa: PTH112
        shared = self._shared_for(folders[0] if folders and os.path.lexists(folders[0]) else None)
        filled = [path for path in found if self._files(path) or shared is _NOTHING_SHARED]
        return self.load(filled, {}) if filled else [], shared

    def build(self, mapping: Mapping[str, Any]) -> Monitor | None:
        return self._monitor(mapping, self._shared_for(None), None, None)

    def _found(self, path: Path) -> Path:
        """A relative path is looked for in the working folder, then in the rules folder."""
        if self._rules_folder and not os.path.lexists(path) and os.path.lexists(self._rules_folder / path):
            return self._rules_folder / path
        return path

    def _files(self, path: Path) -> list[Path]:
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for some faults)
            return list(rule_files(path, self.problems))
        if not os.path.lexists(path):
            siblings = [sibling.name for sibling in islice(path.parent.glob("*"), 5000)]
            self.problems.add(f"no such file or folder{nearest_spelling(path.name, siblings)}", Place(str(path)))
            return []
        if _holds_settings(path):
            self._shared_for(path.parent)
            return []
        return [path]

    def _read(self, file: Path) -> list[Any] | None:
        """None if it is at fault."""
        if (real := _real(file)) not in self._documents:
            before = self.problems.times_added
            documents = read_documents(file, self.problems)
            self._documents[real] = documents if documents or self.problems.times_added == before else None
        return self._documents[real]

    def _shared_for(self, folder: Path | None) -> Shared:
        """Every dq.yaml from the top of the project down to the folder, or else the rules folder's."""
        for candidate in (folder, self._rules_folder):
            if candidate and (shared := self._layers(Path(os.path.abspath(candidate)))):  # noqa: PTH100 (keeps links)
                return shared
        return _NOTHING_SHARED

    def _layers(self, folder: Path) -> Shared | None:
        if folder not in self._shared:
            is_rules_folder = self._rules_folder is not None and _real(folder) == _real(self._rules_folder)
            is_top = is_rules_folder or folder == folder.parent or os.path.lexists(folder / ".git")
            outer = None if is_top else self._layers(folder.parent)
            shared = read_shared(folder, outer or _NOTHING_SHARED, self.problems)
            self._shared[folder] = None if shared is _NOTHING_SHARED else shared
        return self._shared[folder]

    def _refuse_tableless(self, document: Any, file: Path) -> None:
        if isinstance(document, Mapping) and document:
            self._monitor(document, self._shared_for(file.parent), file, None)
        else:
            hint = typing_hint(document) if isinstance(document, str) else ""
            self.problems.add(
                f"a monitor has keys such as 'table' and 'rules'{hint}", place_of(document) or Place(str(file))
            )

    def _monitor(
        self, given: Mapping[str, Any], shared: Shared, file: Path | None, origin: Place | None, index: int = 0
    ) -> Monitor | None:
        if (expanded := self._written_out(given, shared, file)) is None:
            return None
        is_stream = given.get(find_key(given, "topic")) is not None
        rules, names = [], set()
        for position, entry in enumerate(expanded, 1):
            if rule := self._rule(entry, f"rule {position}: " if len(expanded) > 1 else "", is_stream):
                if rule.name in names:
                    self.problems.add(f"two rules are named '{rule.name}'", find_key(entry, "name"))
                    continue
                rules.append(rule)
                names |= {rule.name} - {""}
        listed = {find_key(given, "include"), find_key(given, "rules")}
        own = {key: value for key, value in given.items() if key not in listed}
        for key in [key for key in own if str(key).lower() in {"include", "rules"}]:
            self.problems.add(f"the key '{key}' is repeated", key)
            del own[key]
        if file is None:  # from Python, where None is an argument that was left out
            own = {key: value for key, value in own.items() if value is not None or key not in Monitor.model_fields}
        if is_stream:
            shared = replace(shared, defaults=StreamMonitor.inherited(shared.defaults))
        keys = {**shared.applied_to(own), "rules": rules}
        if not own:  # or a missing key would be blamed on dq.yaml
            keys = {Located.at("rules", place_of(given)): rules, **keys}
        monitor = self.problems.validate(StreamMonitor if is_stream else Monitor, keys, unrendered=self._unrendered)
        return monitor and monitor.written_at(origin, index)

    def _written_out(self, given: Mapping[str, Any], shared: Shared, file: Path | None) -> list[Any] | None:
        """A monitor's rules, with its includes and templates. None if they are past a limit."""
        rules: list[Any] = []
        size = Size()
        for entry in self._entries(given, file, (_real(file),) if file else (), set()):
            if not isinstance(entry, Mapping):
                hint = typing_hint(str(entry))
                self.problems.add(f"a rule has keys with values, such as 'check: row_count'{hint}", entry)
                continue
            key = find_key(entry, "template")
            use = {name: value for name, value in entry.items() if name is not key}
            if key is None or entry[key] is None:
                rules.append(use)
            elif template := self._template(entry, key, shared):
                if (size := size.plus(template.size(use))).is_too_large:
                    self.problems.add(f"with its templates written out, the monitor holds {TOO_MUCH}", given)
                    return None
                try:
                    rules += template.expand(use, self._rule_keys)
                except ValueError as error:
                    self.problems.add(str(error), key)
            if len(rules) > MOST_RULES:
                self.problems.add(f"a monitor may have at most {MOST_RULES:,} rules", given)
                return None
        return rules

    def _entries(self, holder: Any, file: Path | None, chain: tuple[Path, ...], taken: set[Path]) -> Iterator[Any]:
        """A document's rules as typed, after those that it includes."""
        if not isinstance(holder, Mapping):
            yield from as_items(holder)
            return
        for name in as_items(holder.get(find_key(holder, "include")) or ()):
            yield from self._include(name, file, chain, taken)
        yield from as_items(holder.get(find_key(holder, "rules")) or ())

    def _include(self, name: Any, file: Path | None, chain: tuple[Path, ...], taken: set[Path]) -> Iterator[Any]:
        if not isinstance(name, str | os.PathLike) or "\0" in str(name):
            self.problems.add("include: must be a file's path, or a list of paths", name)
            return
        beside = file.parent / name if file else Path(name)
        path = beside if os.path.lexists(beside) else (self._rules_folder or beside.parent) / name
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for some faults)
            self.problems.add(f"include: there is no file {beside}", name)
            return
        self._included.add(real := _real(path))
        if real in chain:
            circle = " -> ".join(link.name for link in (*chain[chain.index(real) :], real))
            self.problems.add(f"include: the files include each other: {circle}", name)
        elif len(chain) > DEEPEST_INCLUDE:
            self.problems.add(f"include: files may nest at most {DEEPEST_INCLUDE} deep", name)
        elif real not in taken and (documents := self._read(path)) is not None:
            taken.add(real)
            if not any(map(_holds_rules, documents)):
                self.problems.add(f"include: {name} holds no rules", name)
            for document in documents:
                self._refuse_keys_left_behind(document)
                yield from self._entries(document, path, (*chain, real), taken)

    def _refuse_keys_left_behind(self, included: Any) -> None:
        if isinstance(included, Mapping) and not _is_monitor(included):
            for key in included.keys() - {find_key(included, "rules"), find_key(included, "include")}:
                hint = nearest_spelling(key, ["rules", "include", "table"])
                self.problems.add(
                    f"an included file without 'table' takes only rules and include, not '{key}'{hint}", key
                )

    def _template(self, entry: Mapping[str, Any], key: str, shared: Shared) -> Template | None:
        name = str(entry[key])[:200]
        if find_key(entry, "check"):
            self.problems.add("give 'check' or 'template', not both", key)
            return None
        if name.lower() not in shared.templates:
            self.problems.add(f"dq.yaml has no template '{name}'{nearest_spelling(name, shared.templates)}", key)
        return shared.templates.get(name.lower())

    def _rule(self, entry: Mapping[str, Any], label: str, is_stream: bool) -> Rule | None:
        if (key := find_key(entry, "check")) is None:
            near = [str(typed) for typed in entry if nearest_spelling(str(typed)[:60], ["check", "template"])]
            hint = f", not '{near[0][:60]}'{typing_hint(near[0])}" if near else ""
            self.problems.add(f"{'' if place_of(entry) else label}a rule needs 'check' or 'template'{hint}", entry)
            return None
        name = str(entry[key]).strip()[:60]
        if is_stream and name.lower() not in self._stream_kinds:
            self.problems.add(f"a topic has no check '{name}': use {' or '.join(self._stream_kinds)}", key)
            return None
        if (kind := (self._stream_kinds if is_stream else self._kinds).get(name.lower())) is None:
            hint = nearest_spelling(name, self._kinds) or f": use one of {', '.join(self._kinds)}"
            self.problems.add(f"unknown check '{name}'{hint}", key)
            for typed in entry:
                if (word := str(typed)[:60]).lower() not in self._rule_keys:
                    self.problems.add(f"unknown key '{word}'{nearest_spelling(word, self._rule_keys)}", typed)
            return None
        return self.problems.validate(kind, entry, unrendered=self._unrendered, label=label)


_NOTHING_SHARED = Shared()


def _holds_settings(path: Path) -> bool:
    """Whether it is a dq.yaml or a bindings.yaml."""
    return path.suffix.lower() in YAML_SUFFIXES and not is_rule_file(path)


def _is_monitor(document: Mapping[str, Any]) -> bool:
    return bool(find_key(document, "table") or find_key(document, "topic"))


def _holds_rules(document: Any) -> bool:
    if isinstance(document, Mapping):
        return any(document.get(find_key(document, key)) for key in ("rules", "include"))
    return bool(document)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
