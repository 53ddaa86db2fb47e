"""The routes of Annif's REST API that ask for subjects. The labels appear as one project."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Form, Query, Request
from pydantic import BaseModel, Field

from tagstream.errors import TagstreamError
from tagstream.labels.vocabulary import Vocabulary
from tagstream.results import reaches
from tagstream.web.problems import printable
from tagstream.web.service import Served

router = APIRouter(prefix="/v1", tags=["Annif"])

MAX_DOCUMENTS = 32  # As in Annif.


class Cut(BaseModel):
    limit: int = Field(10, ge=0)
    threshold: float = Field(0, ge=0, le=1)


class Question(Cut):
    text: str = ""  # FastAPI takes an empty field for a missing one, and Annif does not.


class Document(BaseModel):
    text: str
    document_id: str | None = None


class Documents(BaseModel):
    documents: list[Document] = Field(max_length=MAX_DOCUMENTS)


class Suggestion(BaseModel):
    uri: str = Field(description="The label's name, if it has no URI.")
    label: str
    notation: None = None
    score: float


class Suggestions(BaseModel):
    results: list[Suggestion]


class DocumentSuggestions(Suggestions):
    document_id: str | None


@router.get("/")
async def api_information(request: Request) -> dict[str, str]:
    return {"title": request.app.title, "version": request.app.version}


@router.get("/projects")
async def list_projects(service: Served) -> dict[str, Any]:
    return {"projects": [await show_project(service, "tagstream")]}


@router.get("/projects/{project_id}")
async def show_project(service: Served, project_id: str) -> dict[str, Any]:
    """Any id names the one project, so that a client can keep the id it has."""
    return {
        "project_id": project_id,
        "name": "tagstream",
        "language": "und",  # BCP 47 for "undetermined".
        "backend": {"backend_id": service.tagger.options.method},
        "is_trained": True,
    }


@router.post("/projects/{project_id}/suggest")
async def suggest(
    service: Served, request: Request, project_id: str, form: Annotated[Question, Form()]
) -> Suggestions:
    """The best labels for a text, which is not learnt from. Those from 0.5 up are its tags."""
    if "text" not in await request.form():
        raise TagstreamError("The form has no field text: send it URL-encoded, not as JSON.")
    (scores,) = await service.scores([form.text])
    return Suggestions(results=_best(scores, service.tagger.vocabulary, form))


@router.post("/projects/{project_id}/suggest-batch")
async def suggest_batch(
    service: Served, project_id: str, body: Documents, cut: Annotated[Cut, Query()]
) -> list[DocumentSuggestions]:
    rows = await service.scores([document.text for document in body.documents])
    return [
        DocumentSuggestions(
            results=_best(scores, service.tagger.vocabulary, cut),
            document_id=document.document_id and printable(document.document_id),
        )
        for document, scores in zip(body.documents, rows, strict=True)
    ]


def _best(scores: np.ndarray, vocabulary: Vocabulary, cut: Cut) -> list[Suggestion]:
    found = np.flatnonzero(reaches(scores, cut.threshold))
    best = found[np.argsort(-scores[found], kind="stable")].tolist()[: cut.limit]
    return [
        Suggestion(uri=vocabulary[column].id, label=vocabulary[column].name, score=scores[column])
        for column in best
    ]
