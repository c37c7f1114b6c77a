from asradapt.decoding.phonetic_index import PhoneticIndex, Phrase


def test_phrases_are_matched_by_pronunciation():
    phrases = [Phrase(word.lower(), word, 5) for word in ("Locksley", "Phaedrus", "lovely", "GPU")]
    index = PhoneticIndex("four phrases", lambda: phrases)
    results = index.find_matches(["Loxley", "Fee dress", "G P U", "marmalade", "日本"])
    nearest = [[(m.phrase.spoken, m.distance) for m in matches[:1]] for matches in results]
    assert nearest == [[("locksley", 0)], [("phaedrus", 1 / 12)], [("gpu", 0)], [], []]
    assert PhoneticIndex("no phrases", list).find_matches(["Loxley"]) == [[]]
