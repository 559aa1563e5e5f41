"""What is raced, and what the product aims for."""

from dataclasses import dataclass
from statistics import median

PEERS = ("soda", "gx", "dbt", "airflow")


@dataclass(frozen=True)
class Target:
    """The product is to be `speed` times as fast as the fastest of `rivals`."""

    rivals: tuple[str, ...]
    speed: float


@dataclass(frozen=True)
class Workload:
    engine: str
    targets: tuple[Target, ...]
    rounds: int
    is_small: bool = False
    has_keys: bool = False
    product: str = "product"
    also: tuple[str, ...] = ()

    @property
    def contestants(self):
        rivals = (name for target in self.targets for name in target.rivals)
        return tuple(dict.fromkeys((self.product, "floor", *rivals, *self.also)))


WORKLOADS = {
    "postgres": Workload("postgres", (Target(PEERS, 2.2),), rounds=7),
    "keys": Workload("postgres", (Target(PEERS, 4),), rounds=7, has_keys=True, also=("floor_with_orphans",)),
    "small": Workload("postgres", (Target(PEERS, 1.5),), rounds=11, is_small=True),
    "command": Workload(
        "postgres", (Target(("soda_command",), 1),), rounds=5, is_small=True, product="product_command"
    ),
    "duckdb": Workload("duckdb", (Target(("floor",), 1 / 1.1),), rounds=5, also=("soda", "dbt", "airflow")),
    "spark": Workload("spark", (Target(("query_per_rule",), 2), Target(("one_query",), 1)), rounds=7),
}


def summary(workload, seconds):
    """Yield the lines that report one race."""
    typical = {name: median(taken) for name, taken in seconds.items()}
    own = typical[workload.product]
    for name, taken in seconds.items():
        spread = f"({min(taken):.3f} to {max(taken):.3f})"
        yield f"  {name:<28}{typical[name]:8.3f} s  {spread:<20}{typical[name] / own:6.2f}x the product's time"
    for target in workload.targets:
        rival = min(target.rivals, key=typical.get)
        speed = typical[rival] / own
        verdict = "met" if speed >= target.speed else "MISSED"
        yield f"  => {speed:.2f}x as fast as {rival}; target {target.speed:.2f}x: {verdict}"
