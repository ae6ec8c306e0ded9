import os

# No test, or process that it starts, asks this machine's desktop to stay awake or depends on its terminal.
os.environ.update(FIELDKIT_POWER="off", WAKEPY_FAKE_SUCCESS="1", FIELDKIT_CONSOLE="modern")
