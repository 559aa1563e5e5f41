"""Telling people: `outbox` decides what to say and stores it, `delivery` sends it through one of the `channels`."""
