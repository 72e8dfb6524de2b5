"""Which way each of Opik's own metrics is better, by its default name. An export does not say."""

from rundelta.model.metrics import Direction

# Each is spelled without the endings and prefixes that `direction_of` takes off.
_NAMES: dict[Direction, str] = {
    "lower": """hallucination moderation sycophancy_eval user_frustration degeneration prompt_injection
        compliance_risk compliance_regulated prompt_uncertainty js_divergence js_distance kl_divergence
        demographic_bias political_bias gender_bias religious_bias regional_bias
        bias_demographic bias_political bias_gender bias_religion bias_regional""",
    "higher": """equals contains regex_match is_json levenshtein_ratio sentence_bleu corpus_bleu gleu rouge meteor chrf
        bertscore spearman_ranking readability tone language_adherence structured_output_compliance g_eval
        answer_relevance context_precision context_recall factuality usefulness trajectory_accuracy
        agent_tool_correctness agent_task_completion summarization_consistency summarization_coherence
        dialogue_helpfulness qa_relevance knowledge_retention session_completeness conversational_coherence""",
    # A mood is neither good nor bad, and a jury averages judges of any kind.
    "unknown": "sentiment vader_sentiment llm_juries",
}
_DIRECTIONS = {name: direction for direction, names in _NAMES.items() for name in names.split()}


def direction_of(name: str) -> Direction | None:
    """None for a name that is not Opik's. Any judge may be wrapped to score a conversation."""
    stem = name.lower()
    for ending in ("_metric", "metric", "_judge", "_score", "_quality"):
        stem = stem.removesuffix(ending)
    return _DIRECTIONS.get(stem.removeprefix("conversation_").removeprefix("g_eval_"))
