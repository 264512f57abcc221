"""Find the nearest neighbour of every IATA airport. This program knows only NumPy.

With a file's name as its argument, it also saves the neighbours and the distances there.
"""

import sys

import airportsdata
import numpy as np
from numpy.typing import NDArray

EARTH_RADIUS_KM = 6371.0088
BLOCK_ROWS = 32  # 2 MB for each temporary, where the whole distance matrix would take 500 MB

Floats = NDArray[np.float64]


def haversine(lat1: Floats, lon1: Floats, lat2: Floats, lon2: Floats) -> Floats:
    """Return great-circle distances in km between points given in radians."""
    north, east = np.sin((lat2 - lat1) / 2) ** 2, np.sin((lon2 - lon1) / 2) ** 2
    a = north + np.cos(lat1) * np.cos(lat2) * east
    a = np.minimum(a, 1.0)  # rounding can pass 1 for opposite points
    km: Floats = 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(a))
    return km


def nearest_neighbours(latitudes: Floats, longitudes: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Return the nearest other point to each point, given in degrees, and its distance."""
    lat, lon = np.radians(latitudes), np.radians(longitudes)
    nearest, nearest_km = np.empty(len(lat), np.intp), np.empty(len(lat))
    for start in range(0, len(lat), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        km = haversine(lat[rows, None], lon[rows, None], lat, lon)
        np.fill_diagonal(km[:, rows], np.inf)  # no airport is its own neighbour
        nearest[rows] = km.argmin(axis=1)
        nearest_km[rows] = km.min(axis=1)
    return nearest, nearest_km


def main() -> None:
    airports = list(airportsdata.load("IATA").values())
    names = [f"{airport['name']} ({airport['iata']}, {airport['country']})" for airport in airports]
    latitudes = np.array([airport["lat"] for airport in airports])
    longitudes = np.array([airport["lon"] for airport in airports])
    nearest, km = nearest_neighbours(latitudes, longitudes)

    print(f"{len(airports):,} airports, {len(airports) ** 2:,} great-circle distances")
    print("The most remote:")
    for i in np.argsort(-km)[:3]:
        print(f"  {names[i]}: {km[i]:,.0f} km to {names[nearest[i]]}")
    print(f"Half of all airports have another within {np.median(km):.0f} km.")
    if sys.argv[1:]:
        np.savez(sys.argv[1], nearest=nearest, km=km)


if __name__ == "__main__":
    main()
