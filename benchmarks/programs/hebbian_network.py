"""A recurrent network of rate neurons whose synapses learn by Hebb's rule, with decay."""
import numpy as np


def make():
    rng = np.random.default_rng(29)
    n = 400
    return rng.normal(0, 0.5 / np.sqrt(n), (n, n)), rng.normal(0, 1, (n, 20)), rng.normal(0, 0.3, (300, 20))


def run(W, W_in, stimuli):
    W = W.copy()
    tau, eta = 5.0, 2e-4
    x = np.zeros(len(W))
    trace = np.zeros_like(x)
    activity = np.zeros(len(stimuli))
    for t, stimulus in enumerate(stimuli):
        rate = np.tanh(x)
        x += (-x + W @ rate + W_in @ stimulus) / tau
        trace = 0.9 * trace + 0.1 * rate
        W += eta * np.outer(rate, trace)
        W *= 0.9995
        activity[t] = (rate**2).mean()
    response = W_in.T @ W @ W @ W_in
    return W, activity, response
