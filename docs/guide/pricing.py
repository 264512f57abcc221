import numpy as np
from scipy.special import ndtr

import trueno_cy as tc


def discounted(amount, rate, years):
    return amount * np.exp(-rate * years)


@tc.fuse
def black_scholes(spot, strike, years, volatility, rate=0.02):
    spread = volatility * np.sqrt(years)
    paid = discounted(strike, rate, years)
    d1 = np.log(spot / paid) / spread + spread / 2
    call = spot * ndtr(d1) - paid * ndtr(d1 - spread)
    return call, call - spot + paid
