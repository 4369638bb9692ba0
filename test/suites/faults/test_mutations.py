"""A few seconds of seeded mutations through each fuzz target. `make fuzz` is the long form."""

import random

import pytest

from fuzz.module import install
from fuzz.seeds import MAPPINGS, SEEDS, records

INPUTS = {"record": 30_000}
TELLING_BYTES = b"\x00\x01\x7f\x80\xff09.-e ,=/<>`'\"\n"


@pytest.fixture(scope="module")
def outcomes(module_db, main_cluster):
    for statement in install(main_cluster):
        module_db.execute(statement)
    query = "SELECT fuzz_input(%s, input) FROM unnest(%b::bytea[]) input"
    return lambda target, inputs: module_db.column(query, (target, inputs))


def mutate(rng, seed):
    data = bytearray(seed)
    for _ in range(rng.choice((1, 1, 2, 4))):
        at, size = rng.randrange(len(data) + 1), rng.choice((0, 1, 1, 1, 5))
        start = rng.randrange(len(seed))
        data[at : at + size] = rng.choice(
            (b"", rng.randbytes(1), bytes([rng.choice(TELLING_BYTES)]) * rng.choice((1, 1, 9)), seed[start : start + 8])
        )
    return bytes(data)


@pytest.mark.parametrize("target", SEEDS)
def test_mutations_give_a_result_or_an_ordinary_error(outcomes, target):
    rng, seeds = random.Random(target), SEEDS[target]()
    inputs = [mutate(rng, rng.choice(seeds)) for _ in range(INPUTS.get(target, 5_000))]
    results = outcomes(target, inputs)
    assert [(i.hex(), r) for i, r in zip(inputs, results, strict=True) if r and r.startswith("XX000")][:5] == []
    assert results.count(None) > len(inputs) // 20


def test_the_seeds_reach_their_goals(outcomes):
    """Seeds that went stale would leave the fuzzer at the first check."""
    errors = {"reply": ["42704", "28000", "42P01"], "write": ["08007", "08006"]}
    for target in SEEDS.keys() - {"record", "type"}:
        results = outcomes(target, SEEDS[target]())
        assert [result[:5] for result in results if result] == errors.get(target, []), (target, results)
    assert outcomes("record", records()[: 2 * len(MAPPINGS) : 2]).count(None) > 0.8 * len(MAPPINGS)
