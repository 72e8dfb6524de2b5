// Starts the viewer in a file that carries its snapshot.

import { comparePage } from "./compare-page.js";
import { frame } from "./frame.js";
import { embeddedData } from "./json.js";
import { followPlace } from "./place.js";
import { SavedComparison } from "./saved-comparison.js";

const page = comparePage(new SavedComparison(embeddedData()));
frame((brand) => brand).append(page.element);
followPlace(page.update);
