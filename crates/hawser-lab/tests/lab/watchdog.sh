#!/bin/sh
# Stands in for the watchdog. It prints what a daemon would have been given, and fails.
printf '%s\n' "$@" "PYTHONNOUSERSITE=$PYTHONNOUSERSITE"
exit 1
