"""The timm scripts behind FastAPI: one request at a time on all cores, or WORKERS on one each.

The route `workspace` also keeps each upload in the folder that the argument names, and its score in
a SQLite database there.
"""

import asyncio
import base64
import io
import socket
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import torch
import uvicorn
from fastapi import FastAPI, Request
from peers import networks

app, threads = FastAPI(), ThreadPoolExecutor(max(networks.WORKERS, 1))


def keep(upload, score):
    with closing(sqlite3.connect(Path(sys.argv[1], "cases.sqlite"))) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS cases (score)")
        case = database.execute("INSERT INTO cases VALUES (?)", [score]).lastrowid
    Path(sys.argv[1], str(case)).write_bytes(upload.getvalue())
    return case


def answer(route, upload):
    if route != "explain":
        score = float(networks.embed([upload]).mean())
        return {"score": score, "case": keep(upload, score) if route == "workspace" else None}
    picture = io.BytesIO()
    networks.grad_cam(upload, picture)
    return {"picture": base64.b64encode(picture.getvalue()).decode()}


@app.post("/api/{route}")
async def post(route: str, request: Request):
    upload = io.BytesIO(await request.body())
    return await asyncio.wrap_future(threads.submit(answer, route, upload))


if __name__ == "__main__":
    if networks.WORKERS:
        torch.set_num_threads(1)
    networks.network()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        print(f"http://127.0.0.1:{listener.getsockname()[1]}/", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
