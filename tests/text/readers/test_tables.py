import csv
import io

import pytest
from document_samples import read_texts, write_file
from hypothesis import given
from hypothesis import strategies as st

from asradapt.errors import AsradaptError


@pytest.mark.parametrize(
    "content",
    [
        "Transcript,,\nid,topic,text\n1,law,The lease ended.\n",
        "Text\n\nspeaker,content\nAnn,The lease ended.\n",
        "Text,,\nn,who,body\n1,Ann,The lease ended.\n",
        "sep=;\nDocument;Text\nA very long title for it;The lease ended.\n",
        "Transcript\n\ntext\nThe lease ended.\n",
        "Body\nThe lease ended.\n",
        "id,text\nid,text\n1,The lease ended.\n,\n",
    ],
)
def test_header_is_found_below_title_rows(tmp_path, content):
    assert read_texts(write_file(tmp_path / "a.csv", content)) == ["The lease ended."]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "Document,Remarks\nLease,It ended in May.\n", "'document' or 'remarks'"),
        ("a.jsonl", '{"document": "Lease", "remarks": "It ended."}', "'document' or 'remarks'"),
        ("a.csv", "name,price\nx,1\n", "\"text\".*'name', 'price'"),
        ("a.csv", "Transcript\nspeaker,notes\nAnn,It ended.\n", "\"text\".*'speaker', 'notes'"),
        ("a.csv", "text,Text\na,b\n", "two columns"),
        ("a.csv", 'id,text\n1,"open\n2,next\n', "never closed"),
        ("a.csv", "id,text\n1,one, two\n", "line 2 has more cells"),
    ],
)
def test_ambiguous_table_error_names_the_cause(tmp_path, name, content, cause):
    with pytest.raises(AsradaptError, match=cause):
        read_texts(write_file(tmp_path / name, content))


@given(
    texts=st.lists(st.text('ab,;\t|"\n').map(lambda text: f"x{text}y"), min_size=1, unique=True),
    delimiter=st.sampled_from(",;\t|"),
)
def test_any_written_table_is_read_back(tmp_path_factory, texts, delimiter):
    rows = [("id", "text"), *enumerate(f"{index} {text}" for index, text in enumerate(texts))]
    csv.writer(table := io.StringIO(), delimiter=delimiter).writerows(rows)
    path = write_file(tmp_path_factory.getbasetemp() / "table.csv", table.getvalue())
    assert read_texts(path) == [text for _, text in rows[1:]]
