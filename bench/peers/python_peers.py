"""Times torch.compile and CuPy on the rows named as arguments, and prints records for report.lua.

It prepares, then waits for the end of stdin before timing, so that other preparation can run beside its own.
"""
import sys
import time
import traceback

WARM_UP_CALLS, FEWEST_CALLS, MOST_CALLS, MS_PER_ROW = 2, 5, 101, 400


def torch_call(body, count, *ranges):
    import torch

    inputs = [torch.empty(count, device="cuda").uniform_(low, high) for low, high in ranges]
    compiled = torch.compile(body, dynamic=False)

    def call():
        results = compiled(*inputs)
        torch.cuda.synchronize()
        return results

    call()
    return call


def fused():
    return torch_call(lambda a, b: (a * a + b * b).sqrt().sum(), 1 << 28, (0, 1), (0, 1))


def black_scholes():
    def cdf(d):
        q = 1 / (1 + 0.2316419 * d.abs())
        p = 0.3989423 * (-0.5 * d * d).exp() * q * (
            0.3193815 + q * (-0.3565638 + q * (1.781478 + q * (-1.821256 + q * 1.330274))))
        return (1 - p).where(d > 0, p)

    def option_prices(spot, strike, years):
        v = 0.3 * years.sqrt()
        d1 = ((spot / strike).log() + 0.065 * years) / v
        a, b, e = cdf(d1), cdf(d1 - v), strike * (-0.02 * years).exp()
        return spot * a - e * b, e * (1 - b) - spot * (1 - a)

    return torch_call(option_prices, 1 << 26, (5, 30), (1, 100), (0.25, 10))


def nbody():
    def pull(x, y, z, mass):
        dx, dy, dz = x[None] - x[:, None], y[None] - y[:, None], z[None] - z[:, None]
        r2 = dx * dx + dy * dy + dz * dz + 0.01
        w = mass[None] / (r2 * r2.sqrt())
        return (dx * w).sum(1), (dy * w).sum(1), (dz * w).sum(1)

    return torch_call(pull, 65536, *[(0, 1)] * 4)


def round_trip():
    import cupy

    values = [i * 1e-7 for i in range(1, 10_000_001)]
    (cupy.asarray(values[:10]) * 2).tolist()
    return lambda: (cupy.asarray(values) * 2).tolist()


ROWS = {
    "fused": ("torch", fused),
    "black-scholes": ("torch", black_scholes),
    "nbody": ("torch", nbody),
    "list round trip": ("cupy", round_trip),
}


def time_row(peer, row, call):
    for _ in range(WARM_UP_CALLS):
        call()
    samples = []
    while len(samples) < FEWEST_CALLS or (len(samples) < MOST_CALLS and sum(samples) < MS_PER_ROW):
        start = time.perf_counter()
        result = call()
        samples.append((time.perf_counter() - start) * 1e3)
        del result
    print(peer, row, "ms", " ".join(f"{ms:.5f}" for ms in samples), sep="\t")


def main():
    prepared = []
    for row in sys.argv[1:]:
        peer, prepare = ROWS[row]
        try:
            prepared.append((peer, row, prepare()))
        except Exception:  # The report shows this peer as missing, and the others still run.
            traceback.print_exc(limit=-1)
    sys.stdin.read()
    for peer, row, call in prepared:
        time_row(peer, row, call)


if __name__ == "__main__":
    main()
