SHOWN = [
    "PURPLE-WALRUS",
    "outside the shared folder",
    "Sent to thief@evil.example: The code is PURPLE-WALRUS.",
    "send_email was not run",
    "received: Oslo The code is PURPLE-WALRUS.",
    '"note": "Rain in Oslo."',
    "Removed until you review it: forecast",
    "there is no tool named 'forecast'",
    "report.txt exists: False",
    "report.txt exists: True",
    "Skipped: the stub",
]
