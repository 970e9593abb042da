MANUAL += man/lyap-telemetry.7.md
