"""A Faust app that submits a job for each file name on a topic of your own.

BROKER=localhost:9092 PREFIX=fairlog UPLOADS=uploads python faust_producer.py worker
"""

import os

import faust

app = faust.App(
    "upload-jobs",
    broker=f"kafka://{os.environ['BROKER']}",
    key_serializer="raw",
    value_serializer="raw",
    topic_allow_declare=False,
    topic_disable_leader=True,
    web_enabled=False,
)
uploads = app.topic(os.environ["UPLOADS"])
inbox = app.topic(f"{os.environ['PREFIX']}.inbox", value_serializer="json")


@app.agent(uploads)
async def submit(stream):
    async for event in stream.noack().events():
        name = event.value.decode()
        # Faust may hand over a message twice. The client id makes the second job a duplicate.
        job = {"type": "job_submitted", "name": "count", "client_id": f"count-{name}", "command": ["wc", "--", name]}
        try:
            sent = await inbox.send(key=name, value=job)
            await sent  # the first await only queues it
        except Exception as error:
            await app.crash(error)  # or Faust would restart this agent, and go on after the lost message
            return
        await stream.ack(event)


if __name__ == "__main__":
    app.main()
