"""The critic, reviser and judge state machine."""
