"""Exact integer arithmetic in floats: work modulo several primes, and recombine.

A float holds any integer below 2⁵³, so a matrix product of small residues is exact, and runs at the
speed of BLAS. Sums and products commute with taking residues. So a plan is run once for each prime,
and the Chinese remainder theorem then gives the integers (Knuth, The Art of Computer Programming,
volume 2, section 4.3.2).

This is only a way to be quick. `run_exact.py` enters it through :func:`run_modulo`.
"""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import sympy as sp

from symmop.inference.tensor.plan import Array, Tensor, run_steps, steps_of

SHORT_BITS = 52  # of an integer that a float holds exactly
_BLOCK = 2**14  # entries reduced at a time, so that the four passes over them stay in the cache


def run_modulo(
    steps: Sequence[Tensor],
    results: Sequence[Tensor],
    integers: Mapping[Tensor, Array],
    bits: Mapping[Tensor, float],
    primes: Sequence[int],
) -> dict[Tensor, Array]:
    """The exact numerators of the ``results``, from one run of the steps for each prime.

    ``integers`` holds the inputs of the steps. A tensor's numerators are at most 2 ** ``bits``.
    """
    sources = {each for step in steps for each in step.inputs if each in integers}
    # A float holds these exactly, which saves a division of Python integers for every prime.
    short = {each: integers[each].astype(float) for each in sources if bits[each] < SHORT_BITS}

    def residues(source: Tensor, prime: int) -> Array:
        array = short[source] if source in short else integers[source] % prime
        return reduce_modulo(np.array(array, dtype=float, order="C"), prime)

    def compute(prime: int, step: Tensor, arrays: list[Array]) -> Array:
        return reduce_modulo(step.compute(*arrays), prime)

    runs: dict[Tensor, list[Array]] = {result: [] for result in results}
    for index, prime in enumerate(primes):
        # A result with shorter numerators is determined sooner, and its own steps then drop out.
        waiting = [result for result in results if not tell_apart(primes[:index], bits[result])]
        needed = steps_of(waiting, integers)
        read = {each for step in needed for each in step.inputs if each in integers}
        known = {each: residues(each, prime) for each in read}
        arrays = run_steps(needed, waiting, partial(compute, prime), known)
        for result in waiting:
            runs[result].append(arrays[result])
    return {each: chinese_remainder(found, primes[: len(found)]) for each, found in runs.items()}


def prime_bits(terms: int) -> int:
    """How many bits a prime may have, if a sum of ``terms`` products must stay within 2⁵²."""
    return (54 - terms.bit_length()) // 2


def primes_for(bits: float, terms: int) -> list[int]:
    """Primes that tell apart all integers of either sign up to 2 ** ``bits``.

    >>> primes_for(40, terms=100)
    [8388593, 8388587]
    """
    primes: list[int] = []
    while not tell_apart(primes, bits):
        primes.append(int(sp.prevprime(primes[-1] if primes else 2 ** prime_bits(terms))))
    return primes


def tell_apart(primes: Sequence[int], bits: float) -> bool:
    """Whether residues modulo these primes determine any integer up to 2 ** ``bits`` in size."""
    return sum(map(math.log2, primes)) >= bits + 2


def reduce_modulo(array: Array, prime: int) -> Array:
    """Each entry's residue that is nearest to 0: x − prime · round(x / prime).

    The entries are floats that hold integers. The array may be overwritten.
    """
    flat = array.reshape(-1)
    for start in range(0, flat.size, _BLOCK):
        block = flat[start : start + _BLOCK]
        multiples = block * (1 / prime)
        np.rint(multiples, out=multiples)
        multiples *= prime
        block -= multiples
    return flat.reshape(array.shape)


def chinese_remainder(residues: Sequence[Array], primes: Sequence[int]) -> Array:
    """The Python integers nearest to 0 that have these residues.

    With M the product of the primes, Mₖ = M / pₖ and yₖ = rₖ / Mₖ mod pₖ, x = Σ yₖ Mₖ − q M, where
    q is Σ yₖ / pₖ rounded. On the digits of M and the Mₖ, that sum is one matrix product.

    >>> chinese_remainder([np.array([2.0, -1.0]), np.array([3.0, -1.0])], [5, 7])
    array([17, -1], dtype=object)
    """
    modulus = math.prod(primes)
    width = 2 * (modulus.bit_length() // 16 + 1)  # bytes, with room for the sign
    multiples = [*(modulus // prime for prime in primes), modulus]
    shares = [
        reduce_modulo(residue.ravel() * pow(others, -1, prime), prime)
        for residue, prime, others in zip(residues, primes, multiples, strict=False)
    ]
    shares.append(-np.rint(sum(map(np.divide, shares, primes))))
    table = np.frombuffer(b"".join(m.to_bytes(width, "little") for m in multiples), "<u2")
    sums = table.reshape(len(multiples), -1).T.astype(float) @ shares
    digits, carry = np.empty(sums.shape, "<u2"), np.zeros(residues[0].size, np.int64)
    for place, row in enumerate(sums):
        carry += row.astype(np.int64)
        digits[place] = carry & 0xFFFF
        carry >>= 16
    words = np.ascontiguousarray(digits.T).view(f"V{width}").ravel().tolist()
    integers = (int.from_bytes(word, "little", signed=True) for word in words)
    return np.fromiter(integers, object, len(words)).reshape(residues[0].shape)
