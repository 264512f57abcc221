"""The Needleman-Wunsch score of two DNA sequences, on lists and strings alone."""
import random


def make():
    rng = random.Random(1)
    return ["".join(rng.choices("ACGT", k=600)) for _ in range(2)]


def run(a, b):
    gap = -2
    previous = [gap * j for j in range(len(b) + 1)]
    for i in range(1, len(a) + 1):
        row = [gap * i] * (len(b) + 1)
        for j in range(1, len(b) + 1):
            match = previous[j - 1] + (1 if a[i - 1] == b[j - 1] else -1)
            row[j] = max(match, previous[j] + gap, row[j - 1] + gap)
        previous = row
    return previous
