// Starts the viewer in a file that carries its snapshot.

import { comparePage } from "../compare/compare-page.js";
import { SavedComparison } from "../compare/saved-comparison.js";
import { frame } from "../shared/frame.js";
import { embeddedData } from "../shared/json.js";
import { followPlace } from "../shared/place.js";

const page = comparePage(new SavedComparison(embeddedData()));
frame((brand) => brand).append(page.element);
followPlace(page.update);
