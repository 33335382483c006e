"""A service builds its schema and queries a database: FastAPI and SQLAlchemy."""

import fastapi
import pydantic
import sqlalchemy
import sqlalchemy.orm

app = fastapi.FastAPI()


class Answer(pydantic.BaseModel):
    value: int


@app.get("/answer")
def answer() -> Answer:
    with sqlalchemy.orm.Session(sqlalchemy.create_engine("sqlite://")) as session:
        return Answer(value=session.scalar(sqlalchemy.text("select 6 * 7")))


print(answer(), list(app.openapi()["paths"]))
