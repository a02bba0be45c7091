from earlier_cells import check


def as_task(job):
    if job["status"] in ("working", "cancelled"):
        return {"taskId": job["id"], "status": job["status"]}
    content = [{"type": "text", "text": job["message"]}]
    result = {"content": content, "isError": job["status"] == "failed"}
    return {"taskId": job["id"], "status": "completed", "result": result}


await check("17.task", as_task)
