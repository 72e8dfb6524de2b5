"""Why a comparison went as it did: what its broken cases share."""
