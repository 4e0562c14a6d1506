"""A row of vials that one chemist titrates in rounds. Each vial is a reported run."""
