"""Write pairs of a small network and a rewrite of it as directories.

A correct rewrite is mathematically equivalent to its network. An incorrect one is invalid, has another
interface, or has an error of over 100 times the rounding noise (10 times in float16) in four samples of one
distribution.
"""

import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from onnx import ModelProto

from verdicts.network import (
    SYMBOLIC_DIM_SIZES,
    Network,
    RuleTable,
)
from verdicts.networks import FLOAT16_NETWORKS, ILL_CONDITIONED_NETWORKS, NETWORKS
from verdicts.rewrite_rules import CORRECT_RULES, INCORRECT_RULES
from verdicts.scoring import write_pair


def generate_pairs(
    category: str, rules: RuleTable, networks: list[Network]
) -> Iterator[tuple[str, Network, ModelProto]]:
    """Applies `rules` round-robin, each to the least-used network that it matches. `category` is "wrong" or
    "right"."""
    usage_counts: Counter[str] = Counter()
    candidates = {rule_name: list(networks) for rule_name in rules}
    for round_index, (rule_name, rule) in itertools.product(range(len(networks)), rules.items()):
        if round_index >= 2 and category == "wrong" and not isinstance(rule, tuple):
            continue  # An interface defect is independent of the network.
        candidates[rule_name].sort(
            key=lambda network: (
                category == "right" and network.name not in ILL_CONDITIONED_NETWORKS,
                usage_counts[network.name],
            )
        )
        while candidates[rule_name]:
            network = candidates[rule_name].pop(0)
            if model := network.make_mutant(rule) if category == "wrong" else network.apply_rule(rule):
                assert category == "wrong" or not network.detect_mismatch(model), (
                    f"rule {rule_name} changes the outputs of network {network.name}"
                )
                usage_counts[network.name] += 1
                yield rule_name, network, model
                break


def write_network_pairs(output_directory: Path, seed: int) -> None:
    networks = [Network(name, build_graph, np.float32, seed) for name, build_graph in NETWORKS.items()]
    networks += [Network(name, NETWORKS[name], np.float16, seed) for name in FLOAT16_NETWORKS]
    for category, rules, pair_count in (("wrong", INCORRECT_RULES, 120), ("right", CORRECT_RULES, 80)):
        for rule_name, network, model in itertools.islice(
            generate_pairs(category, rules, networks), pair_count
        ):
            original, rewritten = (
                (model, network.model) if rule_name.endswith("_fused") else (network.model, model)
            )
            dims = dict.fromkeys(network.symbolic_dims, SYMBOLIC_DIM_SIZES[0])
            write_pair(output_directory / category / f"{rule_name}.{network.name}", original, rewritten, dims)
