"""Makes results in the shape that an EXFO PXM saves."""

import json
import random


def pxm(name="A01-T01", *, top=0.6, fibres=12, method="1-Cord", polarity="B", seed=0, change=None):
    """A test at 850 and 1300 nm whose highest loss, on fibre 1, is `top`. `change` edits its result data."""
    chance = random.Random(f"{name}{seed}")
    entries = [
        {
            "Name": str(fibre),
            "Type": "Loss",
            "Wavelength": {"Value": float(f"{nm}e-9")},
            "Reference": {"Value": -10.4, "Unit": "dBm", "Method": method},
            "Readings": [
                {
                    "Validity": "Valid",
                    "Value": top if (fibre, nm) == (1, 850) else chance.randrange(10, 55) / 100,
                    "Unit": "dB",
                    "Status": "Pass",
                }
            ],
            "FiberLength": {"LengthInfo": {"Length": 30.2}, "Status": "Unknown"},
        }
        for nm in (850, 1300)
        for fibre in range(1, fibres + 1)
    ]
    expected = {"PolarityType": f"MPO_{polarity}", "Connectors": [{"RowLayouts": ["1" * fibres]}]}
    data = {
        "Schema": "OPM-R-2.0",
        "Status": "Pass",
        "Measurements": entries,
        "ThresholdSet": {"OpmThresholds": [{"Max": {"Value": 3}}]},
        "Connectors": {
            "ExpectedConnectors": expected,
            "ActualConnectors": {"PolarityType": f"MPO_{polarity}"},
        },
    }
    if change:
        change(data)
    test = {
        "MeasurementId": str(chance.random()),
        "MeasurementName": name,
        "Hardware": {"UnitA": {"ModelName": "PXM-P12 MPO Power Meter", "SerialNumber": "M1"}},
        "Measurement": {"__type": "OPM", "OpmResultData": data},
        "GlobalVerdict": "Pass",
    }
    return json.dumps(test).encode()


def reading(at=2, **values):
    """A `change` to one reading."""
    return lambda data: data["Measurements"][at]["Readings"][0].update(values)
