// How each class did, and how far people agree with the judge.

export function labelCards(summary) {
  return [];
}
