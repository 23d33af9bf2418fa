"""What berth.exec does inside the script's process. It runs on Python 3.6."""
