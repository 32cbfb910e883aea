"""A catalog that stands still, as files give it for one day. It answers as the daemon's `Catalog` would."""

from collections.abc import Iterable
from datetime import date

from fadecast.domain.catalog.brief import LtbBrief
from fadecast.domain.catalog.catalog import warnings_of
from fadecast.domain.catalog.forecaster import Forecaster
from fadecast.domain.catalog.identity import Namesakes
from fadecast.domain.catalog.matching import CatalogIndex, CatalogMatch
from fadecast.domain.catalog.policy import LtbPolicy
from fadecast.messages.parts import LtbForecast
from fadecast.progress import Progress

Name = tuple[str, str | None]  # a part's number and its maker


class Listing:
    """The model learns from every part, but only the parts that are asked for are forecast."""

    def __init__(self, namesakes: Namesakes, today: date, policy: LtbPolicy) -> None:
        self.parts = {key: part for parts in namesakes.values() for key, part in parts.items()}
        self.today, self._policy = today, policy
        evidence = (part for part in self.parts.values() if not part.is_alias)
        self._forecaster: Forecaster | None = Forecaster(evidence, today, policy)
        self.warnings = warnings_of(self._forecaster)
        self._briefs: dict[str, LtbBrief] = {}
        self._index = CatalogIndex(self.parts, namesakes)
        self._matches: dict[Name, CatalogMatch] = {}

    def forecasts(self, progress: Progress | None = None) -> dict[str, LtbForecast]:
        """Every part's message, by its key."""
        assert self._forecaster
        keys = sorted(key for key, part in self.parts.items() if not part.is_alias)
        made = self._forecaster.forecasts([self.parts[key] for key in keys], self.today, progress)
        return dict(zip(keys, made, strict=True))

    def look_up(self, names: Iterable[Name], progress: Progress | None = None) -> None:
        """Have the answers of `find` ready. Forecasts are far quicker together than one at a time."""
        matches = {name: self._index.find(*name, self.today) for name in set(names).difference(self._matches)}
        if self._forecaster:
            found = {match.key for match in matches.values() if match.key and match.key not in self._briefs}
            keys = sorted(key for key in found if not self.parts[key].is_alias)
            made = self._forecaster.briefs([self.parts[key] for key in keys], self.today, progress)
            self._briefs.update(zip(keys, made, strict=True))
        for name, (match, reason, key, _) in matches.items():
            self._matches[name] = CatalogMatch(match, reason, key, self._briefs.get(key or ""))

    def find(self, part_number: str, manufacturer: str | None = None) -> CatalogMatch:
        """The part that a BOM means by this number and maker."""
        name = part_number, manufacturer
        if name not in self._matches:
            self.look_up([name])
        return self._matches[name]

    def stop_forecasting(self) -> None:
        """Free the model. Any part can still be found, but has a forecast only if it has been looked up."""
        self._forecaster = None

    def close(self) -> None:
        """Free all but the answers already given. Nothing else can be found afterwards."""
        del self.parts, self._forecaster, self._briefs, self._index

    def lead_time(self, key: str) -> float:
        """In months."""
        return self._policy.lead_time_months
