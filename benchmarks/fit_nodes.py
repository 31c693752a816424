"""Fits the calibrated constants of catalog/nodes.toml, and prints them with the error on chips left out of the fit."""

from hwfront.validation import real_chips

if __name__ == "__main__":
    for name, value in real_chips.fitted().items():
        print(f"{name} = {value:.3g}")
    found = real_chips.left_out()
    print(f"median error, each chip left out: area {found.area_error:.1%}, power {found.power_error:.1%}")
