# The dashboard's tests drive them.
debian chromium firefox-esr
