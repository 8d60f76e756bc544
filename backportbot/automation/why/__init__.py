"""Why a backport was made or not. Each verdict comes from a rehearsal of the unattended run."""
