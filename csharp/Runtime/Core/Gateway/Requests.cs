using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using Tickwright.Polling;
using Tickwright.Wire;

namespace Tickwright.Gateway
{
    /// <summary>
    /// Gives the request that takes back part of another's effect, or null if there is none to take back.
    /// </summary>
    internal delegate WireMessage? UndoStep();

    /// <summary>
    /// Makes a logged-in player's requests. They wait out a reconnection, and are sent in the order in which
    /// they were made. One that a drop cuts off is not sent again, since it may have taken effect.
    /// </summary>
    internal sealed class Requests
    {
        private const int MaxOutstanding = 128;
        private const int MaxFrameBytes = 16 << 10;

        private readonly GatewayLink _link;
        private readonly ProtoWriter _scale = new ProtoWriter();
        private readonly List<WireMessage> _unsent = new List<WireMessage>();
        private int _outstanding;
        private int _undoing;

        public Requests(GatewayLink link) => _link = link;

        /// <summary>Refuses a message that is so large that the server would close the connection.</summary>
        public void CheckSize(WireMessage request)
        {
            if (request is PutDocument)
            {
                return; // It has a limit of its own.
            }
            _scale.Clear();
            _scale.WriteFrame(request);
            if (_scale.Length <= MaxFrameBytes)
            {
                return;
            }
            throw new TickwrightException(
                ErrorCode.TooLarge, $"{request.Tag}: a request is at most {MaxFrameBytes} bytes");
        }

        /// <summary>Waits out a login, a reconnection, and the undoing of any cancelled request.</summary>
        public Operation Ready(CancellationToken cancellation = default) => _link.Until(IsReady, cancellation);

        public Operation<WireMessage> Ask(WireMessage request, CancellationToken cancellation = default) =>
            Ask<WireMessage>(request, cancellation);

        public Operation<TReply> Ask<TReply>(WireMessage request, CancellationToken cancellation = default)
            where TReply : WireMessage => Ask<TReply>(request, null, cancellation);

        /// <summary>
        /// Sends a request and gives its reply. If it has an obstacle when its turn comes, that is thrown.
        /// </summary>
        public async Operation<TReply> Ask<TReply>(
            WireMessage request, Func<TickwrightException?>? obstacle, CancellationToken cancellation)
            where TReply : WireMessage
        {
            PendingRequest pending = await Send(request, obstacle, cancellation);
            WireMessage reply = await _link.ReplyTo(pending, cancellation);
            return reply as TReply ?? throw new ProtocolException($"{request.Tag} was answered with {reply.Tag}");
        }

        /// <summary>
        /// Makes a request that puts the player somewhere, and leaves them there only if it succeeds. If it is
        /// cancelled, the steps undo it. If a drop cuts it off, they tell whether it took effect, since the
        /// next login brings the player's room and party.
        /// </summary>
        /// <param name="request">The request.</param>
        /// <param name="planUndo">Gives the steps. It is called as the request is sent, which may be much later.</param>
        /// <param name="cancellation">Stops waiting, and undoes it.</param>
        public async Operation AskUndoably(
            WireMessage request, Func<UndoStep[]> planUndo, CancellationToken cancellation)
        {
            PendingRequest pending = await Send(request, null, cancellation);
            UndoStep[] steps = planUndo();
            Operation outcome = Confirm(pending, steps);
            try
            {
                await _link.Loop.Until(() => outcome.IsCompleted, cancellation);
            }
            catch (OperationCanceledException)
            {
                Undo(outcome, steps).Forget();
                throw;
            }
            await outcome;
        }

        /// <summary>Takes these steps in the background. Other requests wait for them.</summary>
        public void Undo(params UndoStep[] steps) => Undo(null, steps).Forget();

        private bool IsReady()
        {
            if (_link.HasLoggedIn)
            {
                return _link.CanSend && _undoing == 0;
            }
            return _link.IsEntering ? false : throw new TickwrightException(ErrorCode.OutOfTurn, "log in first");
        }

        private async Operation<PendingRequest> Send(
            WireMessage request, Func<TickwrightException?>? obstacle, CancellationToken cancellation)
        {
            CheckSize(request);
            if (_outstanding >= MaxOutstanding)
            {
                throw new TickwrightException(
                    ErrorCode.RateLimited, $"{MaxOutstanding} requests are already unanswered");
            }
            _outstanding++;
            _unsent.Add(request);
            PendingRequest? pending = null;
            try
            {
                await _link.Until(() => IsReady() && _unsent[0] == request, cancellation);
                if (obstacle?.Invoke() is TickwrightException error)
                {
                    throw error;
                }
                pending = _link.Send(request);
                return pending;
            }
            finally
            {
                _unsent.Remove(request);
                CountOnceDone(pending).Forget();
            }
        }

        /// <summary>
        /// A request counts against the limit until it is answered, even if its caller has stopped waiting.
        /// </summary>
        private async Operation CountOnceDone(PendingRequest? pending)
        {
            if (pending != null)
            {
                await _link.Loop.Until(pending.IsDone);
            }
            _outstanding--;
        }

        /// <summary>Waits for a request's outcome, and throws unless it took effect.</summary>
        private async Operation Confirm(PendingRequest request, UndoStep[] steps)
        {
            try
            {
                await _link.ReplyTo(request);
            }
            catch (TickwrightException) when (request.WasCutOff)
            {
                await _link.Until(() => _link.CanSend);
                if (steps.All(step => step() == null))
                {
                    throw;
                }
            }
        }

        private async Operation Undo(Operation? outcome, UndoStep[] steps)
        {
            _undoing++;
            try
            {
                if (outcome != null)
                {
                    await outcome;
                }
                foreach (UndoStep step in steps)
                {
                    await new Backoff(_link.Loop).Run(() => TakeStep(step));
                }
            }
            catch (TickwrightException)
            {
                // A refusal leaves nothing to undo. After any other failure, Room and Party show what is left.
            }
            finally
            {
                _undoing--;
            }
        }

        private async Operation<WireMessage?> TakeStep(UndoStep step)
        {
            await _link.Loop.Until(() => _link.CanSend || _link.Failure != null);
            if (_link.Failure != null || step() is not WireMessage request)
            {
                return null;
            }
            return await _link.ReplyTo(_link.Send(request));
        }
    }
}
