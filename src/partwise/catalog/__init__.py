"""From definition files to serialized definitions, their fingerprints, and the checks of a deploy."""
