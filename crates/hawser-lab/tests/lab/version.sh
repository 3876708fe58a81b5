#!/bin/sh
# Stands in for a program that is only asked for its version, which is in a file beside its link.
cat "$0.version"
