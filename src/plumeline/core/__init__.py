"""Types and pure logic that every layer shares."""
